"""The xconfig layers of LSTMs and GRUs. Their components have the names that Kaldi gives them."""

from .cli import RecipeError
from .xconfig import AFFINE, Input, Layer, appended, summed


class Cells:
    """What recurrent layers share. Most methods add one node, and return it."""

    def __init__(self, layer: Layer, max_change: float) -> None:
        self.layer, self.input = layer, layer.value
        self.dim, self.delay = layer.need("cell-dim", int), int(layer.number("delay", -1))
        decay_time = layer.number("decay-time", -1)
        if self.delay == 0 or 0 < decay_time <= abs(self.delay):
            raise RecipeError("delay may not be 0, and decay-time must be longer than it.")
        self.projected = "lstmp" in layer.kind or "pgru" in layer.kind
        self.recurrent_dim = self.output_dim = self.dim
        if self.projected:
            kept = int(layer.number("recurrent-projection-dim", -1))
            self.recurrent_dim = kept if kept > 0 else self.dim // 4
            more = int(layer.number("non-recurrent-projection-dim", -1))
            self.output_dim = self.recurrent_dim + (more if more >= 0 else self.recurrent_dim)
        self.l2 = layer.settings("l2-regularize")
        self.affine_options = layer.take("ng-affine-options", f"max-change={max_change}")
        self.dropout_proportion = layer.number("dropout-proportion", -1)
        self.limits = layer.settings(
            clipping_threshold=30.0, zeroing_threshold=15.0, zeroing_interval=20
        )
        scale = 1 - abs(self.delay) / decay_time if decay_time > 0 else 1.0
        self.limits += f" recurrence-interval={abs(self.delay)} scale={scale}"

    def earlier(self, node: str, dim: int, scale: float = 1) -> Input:
        name = f"{self.layer.name}.{node}"
        scaled = name if scale == 1 else f"Scale({scale}, {name})"
        return Input(f"IfDefined(Offset({scaled}, {self.delay}))", dim)

    def add(self, names: str, kind: str, settings: str, source: Input, dim: int = 0) -> Input:
        """`names` is "NODE COMPONENT", or one name for both."""
        node, _, component = names.partition(" ")
        self.layer.value = source
        return self.layer.apply(f".{component or node}", kind, settings, dim, node=f".{node}")

    def keep_dim(self, names: str, kind: str, source: Input, settings: str = "") -> Input:
        return self.add(names, kind, f"dim={source.dim} {settings}", source)

    def project(self, names: str, kind: str, source: Input, dim: int, settings: str = "") -> Input:
        sizes = f"input-dim={source.dim} output-dim={dim}"
        return self.add(names, kind, f"{sizes} {settings}", source, dim)

    def affine(self, names: str, dim: int, *sources: Input) -> Input:
        settings = f"{self.affine_options} {self.l2}"
        return self.project(names, AFFINE, appended(*sources), dim, settings)

    def product(self, names: str, first: Input, second: Input) -> Input:
        return self.project(names, "ElementwiseProduct", appended(first, second), first.dim)

    def truncate(self, names: str, source: Input) -> Input:
        return self.keep_dim(names, "BackpropTruncation", source, self.limits)

    def recurrent_part(self, node: str, output: Input) -> Input:
        return self.layer.columns(f".{node}", output, 0, self.recurrent_dim)


class GatedCells(Cells):
    """Cells whose gates are components of their own."""

    def __init__(self, layer: Layer, dropout_per_frame: bool) -> None:
        super().__init__(layer, max_change=0.75)
        self.repair = f"self-repair-scale={layer.take('self-repair-scale-nonlinearity', 1e-5)}"
        self.scale_options = layer.take("ng-per-element-scale-options", "max-change=0.75")
        self.per_frame = str(layer.flag("dropout-per-frame", dropout_per_frame)).lower()

    def scale(self, names: str, source: Input, l2: str = "") -> Input:
        settings = f"{self.scale_options} param-mean=0.0 param-stddev=1.0 {l2}"
        return self.keep_dim(names, "NaturalGradientPerElementScale", source, settings)

    def tanh(self, name: str, source: Input) -> Input:
        return self.keep_dim(f"{name}_t {name}", "Tanh", source, self.repair)

    def gate(self, name: str, source: Input, dropout: str = "dropout") -> Input:
        if self.dropout_proportion < 0:
            return self.keep_dim(f"{name}_t {name}", "Sigmoid", source, self.repair)
        gate = self.keep_dim(f"{name}_t_predrop {name}", "Sigmoid", source, self.repair)
        mask = f"dropout-proportion={self.dropout_proportion} dropout-per-frame={self.per_frame}"
        return self.keep_dim(f"{name}_t {dropout}", "Dropout", gate, mask)


def lstm(layer: Layer) -> None:
    """An LSTM with peepholes, from one component for each term."""
    cells = GatedCells(layer, dropout_per_frame=False)
    sources = cells.input, cells.earlier("r_t", cells.recurrent_dim)
    earlier = cells.earlier("c_t", cells.dim)

    def gate(name: str, seen: Input) -> Input:
        share = cells.affine(f"{name}1_t W_{name}.xr", cells.dim, *sources)
        return cells.gate(name, summed(share, cells.scale(f"{name}2_t w_{name}.c", seen, cells.l2)))

    input_gate, forget_gate = gate("i", earlier), gate("f", earlier)
    candidate = cells.tanh("g", cells.affine("g1_t W_c.xr", cells.dim, *sources))
    kept = cells.product("c1_t c1", forget_gate, earlier)
    memory = cells.truncate("c_t c", summed(kept, cells.product("c2_t c2", input_gate, candidate)))
    output = state = cells.product("m_t m", gate("o", memory), cells.tanh("h", memory))
    if cells.projected:
        output = cells.affine("rp_t W_rp.m", cells.output_dim, output)
        state = cells.recurrent_part("r_t_preclip", output)
    cells.truncate("r_t r", state)
    _end_lstm(cells, output)


def _end_lstm(cells: Cells, output: Input) -> None:
    cells.layer.value = output
    if "batchnorm" in cells.layer.kind or "lstmb" in cells.layer.kind:
        node = output.descriptor.removeprefix(cells.layer.name)
        cells.layer.keep_dim(f"{node}_batchnorm", "BatchNorm")


def _bottleneck(cells: Cells, source: Input) -> Input:
    layer, options = cells.layer, cells.affine_options
    constraint = layer.settings(orthonormal_constraint=1.0)
    narrow = cells.project(
        "W_all_a", "Linear", source, layer.need("bottleneck-dim", int), f"{constraint} {options}"
    )
    wide = cells.project("W_all_b", "Linear", narrow, 4 * cells.dim, f"{options} {cells.l2}")
    return cells.keep_dim("W_all_b_so", "ScaleAndOffset", wide, "max-change=0.75")


def fast_lstm(layer: Layer) -> None:
    """One product, which lstmb factors, feeds one component for all the gates."""
    cells = Cells(layer, max_change=1.5)
    dim, state = cells.dim, "r" if cells.projected else "m"
    fed_back = cells.earlier(f"{state}_trunc", cells.recurrent_dim, layer.number("self-scale", 1))
    source = appended(cells.input, fed_back)
    factored = "lstmb" in layer.kind
    shares = _bottleneck(cells, source) if factored else cells.affine("W_all", 4 * dim, source)
    parts = [shares, cells.earlier("c_trunc", dim)]
    gates = f"cell-dim={dim} {layer.take('lstm-nonlinearity-options', 'max-change=0.75')}"
    if cells.dropout_proportion >= 0:
        gates += " use-dropout=true"
        # The mask reads nothing, but must name a node.
        itself = Input(f"{layer.name}.dropout_mask", 3)
        mask = f"output-dim=3 dropout-proportion={cells.dropout_proportion}"
        parts.append(cells.add("dropout_mask", "DropoutMask", mask, itself))
    both = cells.add(
        "lstm_nonlin", "LstmNonlinearity", f"{gates} {cells.l2}", appended(*parts), 2 * dim
    )
    memory, output = layer.columns(".c", both, 0, dim), layer.columns(".m", both, dim, dim)
    if cells.projected:
        output = cells.affine("rp W_rp", cells.output_dim, output)
        both = appended(memory, cells.recurrent_part("r", output))
    limited = cells.truncate(f"c{state}_trunc", both)
    layer.columns(".c_trunc", limited, 0, dim)
    layer.columns(f".{state}_trunc", limited, dim, cells.recurrent_dim)
    _end_lstm(cells, output)


def _plain_memory(cells: GatedCells, update: Input, reset: list[Input], state: Input) -> Input:
    earlier = cells.earlier("y_t", cells.dim) if cells.projected else state
    gated = [cells.product("h1_t h1", gate, state) for gate in reset]
    total = cells.affine("h_t_pre W_h.UW", cells.dim, cells.input, *gated)
    if not reset:
        total = summed(total, cells.scale("h_t_pre2 W_h.UW_elementwise", earlier))
    rest = Input(f"Sum(Scale(-1.0, {update.descriptor}), Const(1.0, {cells.dim}))", cells.dim)
    fresh = cells.product("y1_t y1", cells.tanh("h", total), rest)
    return cells.keep_dim("y_t y", "NoOp", summed(fresh, cells.product("y2_t y2", earlier, update)))


def _fast_memory(cells: GatedCells, update: Input, reset: list[Input], state: Input) -> Input:
    dim, settings = cells.dim, cells.layer.take("gru-nonlinearity-options", "max-change=0.75")
    parts = [update, *reset, cells.affine("hpart_t W_hpart.x", dim, cells.input)]
    if cells.projected:
        parts.append(cells.earlier("c_t", dim))
    if reset:
        parts.append(state)
        settings += f" recurrent-dim={state.dim}"
    kind = "GruNonlinearity" if reset else "OutputGruNonlinearity"
    both = cells.add(
        "gru_nonlin_t gru_nonlin", kind, f"cell-dim={dim} {settings}", appended(*parts), 2 * dim
    )
    return cells.layer.columns(".c_t" if cells.projected else ".y_t", both, dim, dim)


def gru(layer: Layer) -> None:
    """A GRU. An OPGRU has an output gate instead of the reset gate; norm- normalises both the
    output and the state."""
    cells = GatedCells(layer, dropout_per_frame=True)
    fast, normed, output_gated = (word in layer.kind for word in ("fast-", "norm-", "opgru"))
    state = cells.earlier("s_t", cells.recurrent_dim)

    def gate(name: str, dim: int) -> Input:
        weights = f"W_{name}.x{'s' if cells.projected else 'h'}" if fast else f"W_z.xs_{name}"
        total = cells.affine(f"{name}_t_pre {weights}", dim, cells.input, state)
        return cells.gate(name, total, "dropout" if output_gated else f"dropout_{name}")

    update, reset = gate("z", cells.dim), [] if output_gated else [gate("r", state.dim)]
    memory = (_fast_memory if fast else _plain_memory)(cells, update, reset, state)
    if not cells.projected:
        limited = cells.truncate("s_t s_r", memory)
        layer.value = memory if fast else limited
        return
    if output_gated:
        pair = memory, gate("o", cells.dim)
        memory = cells.product("cdoto", *pair) if fast else cells.product("y_o_t o1", *pair[::-1])
    last = "y_t" if fast else "sn_t"
    weights = ("W_y.cdoto" if output_gated else "W_y.c") if fast else "W_s.ys"
    output = cells.affine(f"{last}{'_unnormalized' * normed} {weights}", cells.output_dim, memory)
    state = cells.recurrent_part("s_t_preclip", output)
    if normed:
        state = cells.keep_dim("s_t_renorm renorm", "Normalize", state)
        output = cells.keep_dim(f"{last} batchnorm", "BatchNorm", output)
    cells.truncate("s_t s_r", state)
    layer.value = output
