"""The xconfig layers whose columns are heights, each with the same filters."""

from .cli import RecipeError
from .xconfig import LEARNING, Layer, summed

GRADIENT = (
    "use-natural-gradient",
    "rank-in",
    "rank-out",
    "num-minibatches-history",
    "alpha-in",
    "alpha-out",
)


def _learning(layer: Layer) -> str:
    return layer.settings(*LEARNING, "bias-stddev", *GRADIENT, max_change=0.75)


def _convolve(layer: Layer, suffix: str, heights: tuple[int, int], filters: int, rest: str) -> None:
    sizes = f"num-filters-in={layer.value.dim // heights[0]} num-filters-out={filters} "
    sizes += f"height-in={heights[0]} height-out={heights[1]}"
    layer.apply(suffix, "TimeHeightConvolution", f"{sizes} {rest}", heights[1] * filters)


def convolution(layer: Layer) -> None:
    """With noconv in its name, the layer has only the other steps."""
    height, height_out = layer.need("height-in", int), layer.need("height-out", int)
    filters = layer.need("num-filters-out", int)
    if height < 1 or height_out < 1 or layer.value.dim % height:
        raise RecipeError(
            f"the heights must be positive, and height-in divide the input's {layer.value.dim}."
        )
    offsets = layer.settings(
        "height-offsets", "time-offsets", "required-time-offsets", "height-subsample-out"
    )
    settings = f"{offsets} {_learning(layer)}"
    rms, dropout = layer.settings(target_rms=1.0), layer.settings(dropout_proportion=0.5)
    repair = layer.settings(self_repair_scale=2e-5, self_repair_lower_threshold=0.05)
    for step in layer.steps():
        blocks = f"block-dim={layer.value.dim // height}"
        others = {
            "relu": ("RectifiedLinear", f"{blocks} {repair}"),
            "batchnorm": ("BatchNorm", f"{blocks} {rms}"),
            "renorm": ("Normalize", rms),
            "so": ("ScaleAndOffset", blocks),
            "dropout": ("Dropout", dropout),
        }
        if step in others:
            layer.keep_dim(f".{step}", *others[step])
        elif step == "conv":
            _convolve(layer, ".conv", (height, height_out), filters, settings)
            height = height_out


def residual_block(layer: Layer) -> None:
    """Two 3 by 3 convolutions, or one between two of 1 by 1 that make a bottleneck."""
    height, filters = layer.need("height", int), layer.need("num-filters", int)
    if height * filters != layer.value.dim:
        raise RecipeError(f"height times num-filters must be the input's {layer.value.dim}.")
    across, along = (int(layer.number(f"{axis}-period", 1)) for axis in ("height", "time"))
    wide = f"height-offsets={-across},0,{across} time-offsets={-along},0,{along}"
    point = "height-offsets=0 time-offsets=0"
    narrow = int(layer.number("num-bottleneck-filters", 0))
    stages = [(narrow, point), (narrow, wide), (filters, point)]
    shared = _learning(layer) + " required-time-offsets=0" * layer.flag("allow-zero-padding", True)
    repair = layer.settings(self_repair_scale=2e-5)
    thresholds = {n: layer.take(f"self-repair-lower-threshold{n}", 0.05) for n in (1, 2, 3)}
    sources = {"noop": layer.value, "input": layer.value}
    for n, (count, offsets) in enumerate(stages if narrow > 0 else [(filters, wide)] * 2, 1):
        blocks = f"block-dim={layer.value.dim // height}"
        settings = f"{blocks} {repair} self-repair-lower-threshold={thresholds[n]}"
        sources.setdefault("relu", layer.keep_dim(f".relu{n}", "RectifiedLinear", settings))
        sources.setdefault("batchnorm", layer.keep_dim(f".batchnorm{n}", "BatchNorm", blocks))
        _convolve(layer, f".conv{n}", (height, height), count, f"{offsets} {shared}")
    if (bypass := layer.take("bypass-source", "noop")) not in sources:
        raise RecipeError(f"bypass-source must be one of {', '.join(sources)}.")
    layer.value = summed(sources[bypass], layer.value)
    if bypass == "noop":
        layer.keep_dim(".noop", "NoOp")


def channel_average(layer: Layer) -> None:
    filters = layer.need("dim", int)
    layer.project("", "SumBlock", filters, f"scale={filters / layer.value.dim}")


def combine_feature_maps(layer: Layer) -> None:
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
