"""The kinds of xconfig layer, and steps/nnet3/xconfig_to_configs.py."""

import math
import re
from collections.abc import Callable
from pathlib import Path

from .cli import Command, RecipeError, say
from .files import read_lines, write_lines, write_rows
from .jobs import numbers_of, output_of
from .protection import protect_from_step
from .xconfig import Input, Layer, Network

AFFINE = "NaturalGradientAffine"
LEARNING = ("l2-regularize", "learning-rate-factor", "param-stddev")
BIASES = ("bias-stddev", "bias-mean")
NONLINEAR = {"relu": "RectifiedLinear", "sigmoid": "Sigmoid", "tanh": "Tanh"}


def _input(layer: Layer) -> None:
    layer.value = Input(layer.name, layer.need("dim", int))
    line = f"input-node name={layer.name} dim={layer.value.dim}"
    layer.network.add(line)
    layer.network.init_lines.append(line)


def _output(layer: Layer) -> None:
    descriptor, delay = layer.value.descriptor, layer.take("output-delay", 0)
    descriptor = descriptor if delay == "0" else f"Offset({descriptor}, {delay})"
    objective = layer.take("objective-type", "linear")
    layer.network.add(f"output-node name={layer.name} input={descriptor} objective={objective}")


def _output_layer(layer: Layer) -> None:
    if bottleneck := int(layer.number("bottleneck-dim", 0)):
        constraint = layer.settings(orthonormal_constraint=1.0)
        shared = f"max-change={layer.options.get('max-change', 1.5)}"
        stddev = float(constraint.split("=")[1]) / math.sqrt(layer.value.dim)
        layer.project(
            ".linear", "Linear", bottleneck, f"{constraint} {shared} param-stddev={abs(stddev)}"
        )
    settings = layer.settings(*LEARNING[:2], max_change=1.5, param_stddev=0.0, bias_stddev=0.0)
    layer.project(
        ".affine", AFFINE, layer.need("dim", int), f"{settings} {layer.take('ng-affine-options')}"
    )
    if layer.flag("include-log-softmax", True):
        layer.keep_dim(".log-softmax", "LogSoftmax")
    _output(layer)


def _dropout(layer: Layer) -> None:
    proportion = layer.settings(dropout_proportion=0.5)
    continuous = layer.flag("dropout-per-dim-continuous", False)
    if layer.flag("dropout-per-dim", False):
        layer.keep_dim(".dropout", "GeneralDropout", proportion + " continuous=true" * continuous)
    elif continuous:
        raise RecipeError("dropout-per-dim-continuous needs dropout-per-dim=true.")
    else:
        layer.keep_dim(".dropout", "Dropout", proportion)


def _basic(layer: Layer) -> None:
    """An affine component, and then what the layer's name lists."""
    settings = layer.settings(*LEARNING, *BIASES, max_change=0.75)
    layer.project(
        ".affine", AFFINE, layer.need("dim", int), f"{settings} {layer.take('ng-affine-options')}"
    )
    rms = layer.settings(target_rms=1.0)
    for step in layer.kind.split("-")[:-1]:
        if step in NONLINEAR:
            layer.keep_dim(f".{step}", NONLINEAR[step], layer.settings(self_repair_scale=1e-5))
        elif step == "batchnorm":
            layer.keep_dim(".batchnorm", "BatchNorm", rms)
        elif step == "renorm":
            _renorm(layer, ".renorm", rms)
        else:
            _dropout(layer)


def _renorm(layer: Layer, suffix: str = "", rms: str = "") -> None:
    extra, dim = layer.flag("add-log-stddev", False), layer.value.dim
    settings = (
        f"dim={dim} {rms or layer.settings(target_rms=1.0)} add-log-stddev={str(extra).lower()}"
    )
    layer.apply(suffix, "Normalize", settings, dim + extra)


def _convolution(layer: Layer) -> None:
    height_in, height_out = layer.need("height-in", int), layer.need("height-out", int)
    filters = layer.need("num-filters-out", int)
    if height_in < 1 or layer.value.dim % height_in:
        raise RecipeError(f"height-in must divide the input's dimension, {layer.value.dim}.")
    settings = f"num-filters-in={layer.value.dim // height_in} num-filters-out={filters} "
    settings += f"height-in={height_in} height-out={height_out} "
    offsets = ("height-offsets", "time-offsets", "required-time-offsets")
    gradient = (
        "use-natural-gradient",
        "rank-in",
        "rank-out",
        "num-minibatches-history",
        "alpha-in",
        "alpha-out",
    )
    settings += layer.settings(
        *offsets, *LEARNING, "bias-stddev", *gradient, max_change=0.75, height_subsample_out=1
    )
    blocks, rms = f"block-dim={filters}", layer.settings(target_rms=1.0)
    for step in layer.kind.split("-")[:-1]:
        if step == "conv":
            layer.apply(".conv", "TimeHeightConvolution", settings, height_out * filters)
        elif step == "relu":
            repair = layer.settings(self_repair_scale=2e-5, self_repair_lower_threshold=0.05)
            layer.keep_dim(".relu", "RectifiedLinear", f"{blocks} {repair}")
        elif step == "batchnorm":
            layer.keep_dim(".batchnorm", "BatchNorm", f"{blocks} {rms}")
        elif step == "renorm":
            layer.keep_dim(".renorm", "Normalize", rms)
        else:
            layer.keep_dim(".dropout", "Dropout", layer.settings(dropout_proportion=0.5))


def _tdnnf(layer: Layer) -> None:
    source, stride = layer.value, int(layer.number("time-stride", 1))
    shared = layer.settings("l2-regularize", max_change=0.75)
    before, after = (f"{-stride},0", f"0,{stride}") if stride else ("0", "0")
    narrow = f"{shared} use-bias=false time-offsets={before} orthonormal-constraint=-1.0"
    layer.project(".linear", "Tdnn", layer.need("bottleneck-dim", int), narrow)
    layer.project(".affine", "Tdnn", layer.need("dim", int), f"{shared} time-offsets={after}")
    layer.keep_dim(".relu", "RectifiedLinear", layer.settings(self_repair_scale=1e-5))
    layer.keep_dim(".batchnorm", "BatchNorm")
    if (proportion := layer.number("dropout-proportion", -1)) >= 0:
        layer.keep_dim(
            ".dropout", "GeneralDropout", f"dropout-proportion={proportion} continuous=true"
        )
    if bypass := layer.number("bypass-scale", 0.66):
        if source.dim != layer.value.dim:
            raise RecipeError(f"the bypass needs dim={source.dim}, or bypass-scale=0.")
        both = f"Sum(Scale({bypass}, {source.descriptor}), {layer.value.descriptor})"
        layer.value = Input(both, source.dim)
        layer.keep_dim(".noop", "NoOp")


def _prefinal(layer: Layer) -> None:
    shared = layer.settings("l2-regularize", max_change=0.75)
    layer.project(".affine", AFFINE, layer.need("big-dim", int), shared)
    layer.keep_dim(".relu", "RectifiedLinear", layer.settings(self_repair_scale=1e-5))
    layer.keep_dim(".batchnorm1", "BatchNorm")
    layer.project(
        ".linear", "Linear", layer.need("small-dim", int), f"{shared} orthonormal-constraint=-1"
    )
    layer.keep_dim(".batchnorm2", "BatchNorm")


def _fixed_affine(layer: Layer) -> None:
    """Training estimates its matrix by LDA, as lda.mat beside the configs."""
    source = layer.value
    dim = int(layer.number("dim", source.dim))
    matrix = layer.take("affine-transform-file", layer.network.folder / "lda.mat")
    if layer.flag("write-init-config", True):
        layer.network.init_lines.append(f"output-node name=output input={source.descriptor}")
    sizes = f"input-dim={source.dim} output-dim={dim}"
    layer.apply("", "FixedAffine", _matrix_setting(matrix), dim, ref=sizes)


def _matrix_setting(path: str) -> str:
    # A config has no way to escape these, so a command spells the name out.
    if re.search(r'["#\n]', path):
        octal = "".join(f"\\\\{byte:03o}" for byte in bytes(Path(path)))
        return f"""matrix='cat -- "$(printf {octal})" |'"""
    return f'matrix="{path}"' if re.search(r"[='\s]", path) else f"matrix={path}"


def _idct(layer: Layer) -> None:
    """Undoes the lifter and the DCT of MFCCs, which gives the log filterbank."""
    dim, lifter = layer.value.dim, layer.number("cepstral-lifter", 22)
    if layer.number("dim", dim) != dim:
        raise RecipeError(f"dim must be the input's, {dim}.")

    def element(bin_: int, k: int) -> float:
        weight = 1 + lifter / 2 * math.sin(math.pi * k / lifter) if lifter else 1
        return (
            math.sqrt((2 if k else 1) / dim) * math.cos(math.pi / dim * (bin_ + 0.5) * k) / weight
        )

    path = layer.take("affine-transform-file", layer.network.folder / "idct.mat")
    rows = ([*(element(bin_, k) for k in range(dim)), 0] for bin_ in range(dim))
    write_rows(Path(path), [["["], *rows, ["]"]])
    layer.apply("", "FixedAffine", _matrix_setting(path))


def _delta(layer: Layer) -> None:
    x, dim = layer.value
    copy1, copy2 = (layer.columns(suffix, x, 0, dim).descriptor for suffix in (".copy1", ".copy2"))
    first = f"Sum(Offset(Scale(-1.0, {copy1}), -1), Offset({x}, 1))"
    second = f"Sum(Offset({x}, -2), Offset({x}, 2), Scale(-2.0, {copy2}))"
    layer.value = Input(f"Append({x}, {first}, {second})", 3 * dim)
    layer.keep_dim(".differences", "NoOp")
    layer.keep_dim("", "BatchNorm")


def _spec_augment(layer: Layer) -> None:
    widest = layer.take("freq-max-proportion", 0.5)
    layer.keep_dim(".freq-mask", "GeneralDropout", f"specaugment-max-proportion={widest}")
    zeroed, longest = (
        layer.take("time-zeroed-proportion", 0.2),
        layer.settings(time_mask_max_frames=20),
    )
    layer.keep_dim(".time-mask", "SpecAugmentTimeMask", f"zeroed-proportion={zeroed} {longest}")


def _combine_feature_maps(layer: Layer) -> None:
    height = layer.need("height", int)
    sizes = [int(layer.number(f"num-filters{n}", 0)) for n in (1, 2, 3)]
    if height * sum(sizes) != layer.value.dim:
        raise RecipeError(
            f"height times the filters must be the input's dimension, {layer.value.dim}."
        )
    columns = [
        height * sum(sizes[:part]) + h * size + f
        for h in range(height)
        for part, size in enumerate(sizes)
        for f in range(size)
    ]
    layer.apply("", "Permute", f"column-map={','.join(map(str, columns))}")


def _lstm(layer: Layer) -> None:
    """The cell and the recurrent output feed back, through a limit on their derivatives."""
    cell, delay = layer.need("cell-dim", int), int(layer.number("delay", -1))
    decay_time = layer.number("decay-time", -1)
    if delay == 0 or 0 < decay_time <= abs(delay):
        raise RecipeError("delay may not be 0, and decay-time must be longer than it.")
    projected = "lstmp" in layer.kind
    recurrent = int(layer.number("recurrent-projection-dim", cell // 4)) if projected else cell
    feedback = "r" if projected else "m"
    l2 = layer.settings("l2-regularize")
    affine = f"{layer.take('ng-affine-options', 'max-change=1.5')} {l2}"
    gates = f"cell-dim={cell} {layer.take('lstm-nonlinearity-options', 'max-change=0.75')} {l2}"

    def earlier(part: str) -> str:
        return f"IfDefined(Offset({layer.name}.{part}_trunc, {delay}))"

    layer.value = Input(
        f"Append({layer.value.descriptor}, {earlier(feedback)})", layer.value.dim + recurrent
    )
    parts = [layer.project(".W_all", AFFINE, 4 * cell, affine), earlier("c")]
    if (proportion := layer.number("dropout-proportion", -1)) >= 0:
        gates += " use-dropout=true"
        # The mask reads nothing, but must name a node.
        layer.value = Input(f"{layer.name}.dropout_mask", 3)
        parts.append(
            layer.apply(
                ".dropout_mask", "DropoutMask", f"output-dim=3 dropout-proportion={proportion}"
            )
        )
    layer.value = Input(f"Append({', '.join(parts)})", 0)
    state = layer.apply(".lstm_nonlin", "LstmNonlinearity", gates, 2 * cell)
    memory, output = layer.columns(".c", state, 0, cell), layer.columns(".m", state, cell, cell)
    if projected:
        layer.value = output
        width = recurrent + int(layer.number("non-recurrent-projection-dim", recurrent))
        output = Input(layer.project(".W_rp", AFFINE, width, affine), width)
        fed_back = layer.columns(".r", output.descriptor, 0, recurrent)
        layer.value = Input(f"Append({memory.descriptor}, {fed_back.descriptor})", cell + recurrent)
    else:
        layer.value = Input(state, 2 * cell)
    limits = layer.settings(clipping_threshold=30.0, zeroing_threshold=15.0, zeroing_interval=20)
    scale = 1 - abs(delay) / decay_time if decay_time > 0 else 1.0
    limits += f" recurrence-interval={abs(delay)} scale={scale}"
    limited = layer.keep_dim(f".c{feedback}_trunc", "BackpropTruncation", limits)
    layer.columns(".c_trunc", limited, 0, cell)
    layer.columns(f".{feedback}_trunc", limited, cell, recurrent)
    layer.network.outputs[f"{layer.name}.c"] = memory
    layer.value = output
    if "batchnorm" in layer.kind:
        layer.keep_dim(".batchnorm", "BatchNorm")


def _statistics(layer: Layer) -> None:
    spec = re.fullmatch(
        r"mean(\+stddev)?(\+count)?\((-?\d+):(\d+):(\d+):(\d+)\)", layer.need("config", str)
    )
    if not spec:
        raise RecipeError("config must be such as mean+stddev(-99:3:9:99).")
    left, input_period, period, right = abs(int(spec[3])), spec[4], spec[5], spec[6]
    stddev, counts = str(bool(spec[1])).lower(), int(bool(spec[2]))
    dim, size = layer.value.dim, layer.value.dim * (2 if spec[1] else 1)
    layer.number("dim", 0)  # follows from the rest
    settings = f"input-dim={dim} input-period={input_period} output-period={period} "
    settings += f"include-variance={stddev}"
    layer.apply(f"-extraction-{left}-{right}", "StatisticsExtraction", settings, 1 + size)
    settings = (
        f"input-dim={1 + size} input-period={period} left-context={left} right-context={right} "
    )
    settings += f"num-log-count-features={counts} output-stddevs={stddev}"
    pooled = layer.apply(f"-pooling-{left}-{right}", "StatisticsPooling", settings, counts + size)
    layer.value = Input(f"Round({pooled}, {period})", counts + size)


def _linear(kind: str, *keys: str) -> Callable[[Layer], object]:
    def add(layer: Layer) -> str:
        settings = layer.settings(*LEARNING, "orthonormal-constraint", *keys, max_change=0.75)
        return layer.project("", kind, layer.need("dim", int), settings)

    return add


def _dim_range(layer: Layer) -> None:
    first = int(layer.number("dim-offset", 0))
    layer.value = layer.columns("", layer.value.descriptor, first, layer.need("dim", int))


KINDS: dict[str, Callable[[Layer], object]] = {
    "input": _input,
    "output": _output,
    "output-layer": _output_layer,
    "((relu|sigmoid|tanh|batchnorm|renorm|dropout)-)+layer": _basic,
    "((relu|batchnorm|renorm)-)*conv-((relu|batchnorm|renorm|dropout)-)*layer": _convolution,
    "tdnnf-layer": _tdnnf,
    "prefinal-layer": _prefinal,
    "fixed-affine-layer": _fixed_affine,
    "idct-layer": _idct,
    "delta-layer": _delta,
    "spec-augment-layer": _spec_augment,
    "combine-feature-maps-layer": _combine_feature_maps,
    "fast-lstmp?(-batchnorm)?-layer": _lstm,
    "stats-layer": _statistics,
    "linear-component": _linear("Linear"),
    "affine-component": _linear(AFFINE, *BIASES),
    "batchnorm-component": lambda layer: layer.keep_dim(
        "", "BatchNorm", layer.settings(target_rms=1.0)
    ),
    "renorm-component": _renorm,
    "no-op-component": lambda layer: layer.keep_dim("", "NoOp"),
    "dim-range-component": _dim_range,
}


def expand(path: Path, folder: Path) -> Network:
    network = Network(folder)
    for line in filter(None, (line.split("#")[0].strip() for line in read_lines(path))):
        try:
            kind = line.split()[0]
            add = next((add for pattern, add in KINDS.items() if re.fullmatch(pattern, kind)), None)
            if add is None:
                raise RecipeError(f"{kind} is not supported; docs/supported.md lists the layers.")
            layer = Layer(network, line)
            add(layer)
            layer.finish()
        except RecipeError as error:
            raise RecipeError(f"in {path}, in {line!r}: {error}") from None
    return network


def xconfig_to_configs() -> None:
    command = Command("Expands an xconfig file into final.config, and finds the network's context.")
    command.add_argument("--xconfig-file", type=Path, required=True)
    command.add_argument("--config-dir", type=Path, required=True)
    args = command.parse()
    folder = args.config_dir
    written = ("vars", "init.config", "final.config", "ref.config", "ref.raw")
    protect_from_step([args.xconfig_file], folder, *written)
    for stale in ("vars", "init.config"):
        (folder / stale).unlink(missing_ok=True)
    network = expand(args.xconfig_file, folder)
    if args.xconfig_file.resolve() != (folder / "xconfig").resolve():
        write_lines(folder / "xconfig", list(read_lines(args.xconfig_file)))
    write_lines(folder / "final.config", network.lines)
    write_lines(folder / "ref.config", network.ref_lines)
    if any(line.startswith("output-node") for line in network.init_lines):
        write_lines(folder / "init.config", network.init_lines)
    output_of(["nnet3-init", folder / "ref.config", folder / "ref.raw"])
    info = numbers_of("nnet3-info", folder / "ref.raw")
    if "left-context" not in info:
        raise RecipeError(f"{args.xconfig_file} needs layers named input and output.")
    sides = ("left", "right")
    write_lines(
        folder / "vars", (f"model_{side}_context={info[f'{side}-context']}" for side in sides)
    )
    say(f"the network has {info['num-parameters']} parameters.")
