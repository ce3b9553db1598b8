"""The table of xconfig layers, the feed-forward ones, and steps/nnet3/xconfig_to_configs.py."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Optional

from . import image_layers, recurrent_layers
from .cli import Command, RecipeError, say
from .files import read_lines, write_lines, write_rows
from .jobs import numbers_of, output_of, pipeline
from .protection import protect_from_step
from .xconfig import AFFINE, LEARNING, Input, Layer, Network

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
    learning, options = layer.settings(*LEARNING[:2]), layer.take("ng-linear-options")
    constraint = layer.number("orthonormal-constraint", 1)
    if (bottleneck := int(layer.number("bottleneck-dim", 0))) > 0:
        stddev = abs(constraint) / math.sqrt(layer.value.dim)
        fixed = f"orthonormal-constraint={constraint} param-stddev={stddev} max-change=0.75"
        layer.project(".linear", "Linear", bottleneck, f"{fixed} {options} {learning}")
    settings = layer.settings(max_change=1.5, param_stddev=0.0, bias_stddev=0.0)
    settings = f"{layer.take('ng-affine-options')} {learning} {settings}"
    layer.project(".affine", AFFINE, layer.need("dim", int), settings)
    if layer.flag("include-log-softmax", True):
        layer.keep_dim(".log-softmax", "LogSoftmax")
    _output(layer)


def _affine_and_steps(layer: Layer, dim: int, attention: Optional[Callable[[], object]]) -> None:
    """Recipes share options among layers, so a layer takes those of steps that it lacks too."""
    limit, options = layer.settings(max_change=0.75), layer.take("ng-linear-options")
    if (bottleneck := int(layer.number("bottleneck-dim", 0))) > 0:
        narrow = f"orthonormal-constraint=1.0 {options} {limit}"
        layer.project(".linear", "Linear", bottleneck, narrow)
    settings = f"{layer.take('ng-affine-options')} {limit} {layer.settings(*LEARNING, *BIASES)}"
    extra = layer.flag("add-log-stddev", False)  # one of the layer's `dim` columns
    if extra and layer.steps()[-1] != "renorm":
        raise RecipeError("add-log-stddev needs a layer that ends in renorm.")
    layer.project(".affine", AFFINE, dim - extra, settings)
    rms, repair = layer.settings(target_rms=1.0), layer.settings(self_repair_scale=1e-5)
    dropout = layer.settings(dropout_proportion=0.5)
    continuous = layer.flag("dropout-per-dim-continuous", False)
    per_dim = layer.flag("dropout-per-dim", False) or continuous
    for step in layer.steps():
        if step in NONLINEAR:
            layer.keep_dim(f".{step}", NONLINEAR[step], repair)
        elif step == "batchnorm":
            layer.keep_dim(".batchnorm", "BatchNorm", rms)
        elif step == "renorm":
            _renorm(layer, ".renorm", rms, extra)
        elif step == "so":
            layer.keep_dim(".so", "ScaleAndOffset", "max-change=0.5")
        elif step == "dropout":
            kind = "GeneralDropout" if per_dim else "Dropout"
            layer.keep_dim(".dropout", kind, dropout + " continuous=true" * continuous)
        elif attention:
            attention()


def _attention(layer: Layer) -> None:
    keys = ("key-dim", "value-dim", "num-left-inputs", "num-right-inputs")
    key, value, left, right = sizes = [layer.need(name, int) for name in keys]
    heads, window = int(layer.number("num-heads", 1)), left + 1 + right
    with_weights = layer.flag("output-context", True)
    settings = " ".join(f"{name}={size}" for name, size in zip(keys, sizes))
    settings += f" num-heads={heads} output-context={str(with_weights).lower()} "
    settings += layer.settings(*(f"{name}-required" for name in keys[2:]), "time-stride")
    if scale := layer.number("key-scale", 0):
        settings += f" key-scale={scale}"
    layer.number("dim", 0)  # follows from the rest
    dim = heads * (value + window * with_weights)
    _affine_and_steps(
        layer,
        heads * (2 * key + value + window),
        lambda: layer.apply(".attention", "RestrictedAttention", settings, dim),
    )


def _renorm(layer: Layer, suffix: str, rms: str, extra: bool) -> None:
    dim = layer.value.dim
    settings = f"dim={dim} {rms} add-log-stddev={str(extra).lower()}"
    layer.apply(suffix, "Normalize", settings, dim + extra)


def _tdnnf(layer: Layer) -> None:
    source, stride = layer.value, int(layer.number("time-stride", 1))
    shared = layer.settings("l2-regularize", max_change=0.75)
    left, right = (f"{-stride},0", f"0,{stride}") if stride else ("0", "0")
    contexts = {
        "default": (left, right),
        "left-only": (left, "0"),
        "shift-left": (left, left),
        "none": ("0", "0"),
    }
    if (context := layer.take("context", "default")) not in contexts:
        raise RecipeError(f"context must be one of {', '.join(contexts)}.")
    before, after = contexts[context]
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
    # The examples have the context of the whole network, whose output may be delayed.
    delay = int(layer.number("delay", 0))
    if layer.flag("write-init-config", True):
        seen = f"Offset({source.descriptor}, {delay})" if delay else source.descriptor
        layer.network.init_lines.append(f"output-node name=output input={seen}")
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
    copy1, copy2 = (layer.columns(name, layer.value, 0, dim)[0] for name in (".copy1", ".copy2"))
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
    layer.value = Input(f"Round({pooled.descriptor}, {period})", counts + size)


def _linear(kind: str, *keys: str) -> Callable[[Layer], object]:
    def add(layer: Layer) -> Input:
        options = layer.take("ng-affine-options") if kind == AFFINE else ""
        settings = layer.settings(*LEARNING, "orthonormal-constraint", *keys, max_change=0.75)
        return layer.project("", kind, layer.need("dim", int), f"{settings} {options}")

    return add


def _per_element(kind: str) -> Callable[[Layer], object]:
    return lambda layer: layer.keep_dim(
        "", kind, layer.settings(*LEARNING, "param-mean", max_change=0.75)
    )


def _dim_range(layer: Layer) -> None:
    first = int(layer.number("dim-offset", 0))
    layer.value = layer.columns("", layer.value, first, layer.need("dim", int))


STEPS = "((relu|sigmoid|tanh|batchnorm|renorm|so|dropout)-)"
IMAGE_STEPS = "((relu|batchnorm|renorm|so|dropout)-)"
KINDS: dict[str, Callable[[Layer], object]] = {
    "input": _input,
    "output": _output,
    "output-layer": _output_layer,
    f"{STEPS}+layer": lambda layer: _affine_and_steps(layer, layer.need("dim", int), None),
    f"{STEPS}*attention-{STEPS}*layer": _attention,
    f"{IMAGE_STEPS}*(no)?conv-{IMAGE_STEPS}*layer": image_layers.convolution,
    "res-block": image_layers.residual_block,
    "channel-average-layer": image_layers.channel_average,
    "combine-feature-maps-layer": image_layers.combine_feature_maps,
    "lstmp?(-batchnorm)?-layer": recurrent_layers.lstm,
    "(fast-lstmp?(-batchnorm)?|lstmb)-layer": recurrent_layers.fast_lstm,
    "(fast-)?(gru|(norm-)?o?pgru)-layer": recurrent_layers.gru,
    "tdnnf-layer": _tdnnf,
    "prefinal-layer": _prefinal,
    "fixed-affine-layer": _fixed_affine,
    "idct-layer": _idct,
    "delta-layer": _delta,
    "spec-augment-layer": _spec_augment,
    "stats-layer": _statistics,
    "linear-component": _linear("Linear"),
    "affine-(component|layer)": _linear(AFFINE, *BIASES),
    "scale-component": _per_element("NaturalGradientPerElementScale"),
    "offset-component": _per_element("PerElementOffset"),
    "batchnorm-component": lambda layer: layer.keep_dim(
        "", "BatchNorm", layer.settings(target_rms=1.0)
    ),
    "renorm-component": lambda layer: _renorm(
        layer, "", layer.settings(target_rms=1.0), layer.flag("add-log-stddev", False)
    ),
    "no-op-component": lambda layer: layer.keep_dim("", "NoOp"),
    "dim-range-component": _dim_range,
}


def _nodes_of(model: Path) -> dict[str, Input]:
    pattern = r"^[\w-]+-node name=(\S+) (?:.* )?(?:output-)?dim=(\d+)(?: |$)"
    found = re.findall(pattern, output_of(["nnet3-info", model]), re.MULTILINE)
    return {name: Input(name, int(dim)) for name, dim in found}


def expand(path: Path, network: Network) -> None:
    for line in filter(None, (line.split("#")[0].strip() for line in read_lines(path))):
        try:
            kind = line.split()[0]
            add = next((add for pattern, add in KINDS.items() if re.fullmatch(pattern, kind)), None)
            if add is None:
                raise RecipeError(f"{kind} is not supported; docs/supported.md lists the layers.")
            layer, first_line = Layer(network, line), len(network.lines)
            add(layer)
            if layer.flag("include-in-init", False):
                network.init_lines += network.lines[first_line:]
            layer.finish()
        except RecipeError as error:
            raise RecipeError(f"in {path}, in {line!r}: {error}") from None


def xconfig_to_configs() -> None:
    command = Command("Expands an xconfig file into final.config, and finds the network's context.")
    command.add_argument("--xconfig-file", type=Path, required=True)
    command.add_argument("--config-dir", type=Path, required=True)
    command.add_argument(
        "--existing-model", type=Path, help="a network to add to, whose nodes the layers may read"
    )
    command.option("nnet-edits", "", "edits that name the output whose context is wanted 'output'")
    args = command.parse()
    existing = [args.existing_model] if args.existing_model else []
    folder = args.config_dir
    written = ("vars", "init.config", "final.config", "ref.config", "ref.raw")
    protect_from_step([args.xconfig_file, *existing], folder, *written)
    for stale in ("vars", "init.config"):
        (folder / stale).unlink(missing_ok=True)
    network = Network(folder)
    for model in existing:
        network.outputs.update(_nodes_of(model))
    expand(args.xconfig_file, network)
    if args.xconfig_file.resolve() != (folder / "xconfig").resolve():
        write_lines(folder / "xconfig", list(read_lines(args.xconfig_file)))
    write_lines(folder / "final.config", network.lines)
    write_lines(folder / "ref.config", network.ref_lines)
    if any(line.startswith("output-node") for line in network.init_lines):
        write_lines(folder / "init.config", network.init_lines)
    reference = folder / "ref.raw"
    output_of(["nnet3-init", *existing, folder / "ref.config", reference])
    edited = ["nnet3-copy", f"--edits={args.nnet_edits}", reference, "-"]
    info = numbers_of("nnet3-info", f"{pipeline(edited)} |" if args.nnet_edits else reference)
    if "left-context" not in info:
        raise RecipeError(f"{args.xconfig_file} needs layers named input and output.")
    sides = ("left", "right")
    write_lines(
        folder / "vars", (f"model_{side}_context={info[f'{side}-context']}" for side in sides)
    )
    say(f"the network has {info['num-parameters']} parameters.")
