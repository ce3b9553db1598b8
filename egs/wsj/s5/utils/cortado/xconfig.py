"""xconfig files: a line for each layer, which becomes lines of an nnet3 config."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Optional, TypeVar

from .cli import RecipeError

T = TypeVar("T")
# A value may hold spaces; one that holds further options is quoted.
OPTION = re.compile(r"""\s+([\w-]+)=("[^"]*"|'[^']*'|.*?)(?=\s+[\w-]+=|$)""")
AFFINE = "NaturalGradientAffine"
LEARNING = ("l2-regularize", "learning-rate-factor", "param-stddev")


class Input(NamedTuple):
    descriptor: str
    dim: int


def appended(*inputs: Input) -> Input:
    if len(inputs) == 1:
        return inputs[0]
    return Input(f"Append({', '.join(x.descriptor for x in inputs)})", sum(x.dim for x in inputs))


def summed(first: Input, second: Input) -> Input:
    return Input(f"Sum({first.descriptor}, {second.descriptor})", first.dim)


class Network:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.outputs: dict[str, Input] = {}  # the layers and nodes that descriptors may name
        self.previous: list[str] = []  # the layers
        self.components: set[str] = set()
        self.lines: list[str] = []
        self.ref_lines: list[str] = []  # the same, without needing files that training makes
        self.init_lines: list[str] = []  # the network whose output the LDA is estimated on

    def add(self, line: str, ref_line: str = "") -> None:
        self.lines.append(line)
        self.ref_lines.append(ref_line or line)

    def parse_descriptor(self, text: str) -> Input:
        """Besides nnet3's forms: N for Offset([-1], N), NAME@N, and [-K] for an earlier layer."""
        tokens = re.findall(r"[(),]|[^\s(),]+", text)[::-1]
        try:
            result = self._descriptor(tokens)
        except (IndexError, ValueError):
            tokens = ["?"]
        if tokens:
            raise RecipeError(f"cannot parse the input {text!r}.")
        return result

    def _descriptor(self, tokens: list[str]) -> Input:
        word = tokens.pop()
        if tokens[-1:] != ["("]:
            return self._leaf(word)
        numbers_at = {
            "Scale": (0,),
            "Const": (0, 1),
            "Offset": (1, 2),
            "Round": (1,),
            "ReplaceIndex": (1, 2),
        }
        if word not in (*numbers_at, "Append", "Sum", "IfDefined"):
            raise RecipeError(f"the descriptor {word} is not supported.")
        arguments: list[Input] = []
        while tokens.pop() != ")":
            is_number = len(arguments) in numbers_at.get(word, ())
            arguments.append(Input(tokens.pop(), 0) if is_number else self._descriptor(tokens))
            if tokens[-1] not in (",", ")"):
                raise ValueError
        dims = [argument.dim for argument in arguments]
        dim = (
            int(arguments[1].descriptor)
            if word == "Const"
            else sum(dims)
            if word == "Append"
            else max(dims)
        )
        return Input(f"{word}({', '.join(argument.descriptor for argument in arguments)})", dim)

    def _leaf(self, word: str) -> Input:
        name, _, offset = (
            ("[-1]", "", word) if re.fullmatch(r"-?\d+", word) else word.partition("@")
        )
        if back := re.fullmatch(r"\[-([1-9]\d*)\]", name):
            name = self.previous[-int(back[1])]
        if name not in self.outputs:
            raise RecipeError(f"no earlier layer is named {name}.")
        node, dim = self.outputs[name]
        return Input(f"Offset({node}, {offset})" if int(offset or 0) else node, dim)


class Layer:
    """One line, and the chain of nodes that it adds. `value` is the last of them."""

    def __init__(self, network: Network, line: str) -> None:
        self.network = network
        self.kind = line.split()[0]
        rest = line.removeprefix(self.kind)
        if stray := OPTION.sub("", rest).strip():
            raise RecipeError(f"{stray!r} is not of the form key=value.")
        self.options = {pair[1]: pair[2].strip("'\"").strip() for pair in OPTION.finditer(rest)}
        self.name = self.need("name", str)
        self.value = Input("", 0)
        if self.kind != "input":
            self.value = network.parse_descriptor(self.take("input", "[-1]"))

    def need(self, key: str, convert: Callable[[str], T]) -> T:
        if key not in self.options:
            raise RecipeError(f"it needs {key}=...")
        try:
            return convert(self.options.pop(key))
        except ValueError:
            raise RecipeError(f"{key} needs a number.") from None

    def take(self, key: str, default: object = "") -> str:
        return self.options.pop(key, str(default))

    def number(self, key: str, default: float) -> float:
        return self.need(key, float) if key in self.options else default

    def flag(self, key: str, default: bool) -> bool:
        text = self.take(key, default).lower()
        if text not in ("true", "false"):
            raise RecipeError(f"{key} must be true or false.")
        return text == "true"

    def settings(self, *keys: str, **defaults: object) -> str:
        """Passes these options on to a component; `keys` only if they are given."""
        values = {key: self.take(key) for key in keys}
        values.update(
            {k.replace("_", "-"): self.take(k.replace("_", "-"), v) for k, v in defaults.items()}
        )
        return " ".join(f"{key}={value}" for key, value in values.items() if value)

    def apply(
        self,
        suffix: str,
        kind: str,
        settings: str,
        dim: Optional[int] = None,
        *,
        ref: str = "",
        node: str = "",
    ) -> Input:
        """Adds a component and its node after `value`. `dim` is its output's, if that differs.

        A `node` with a suffix of its own may share the component. Of two settings with one key,
        nnet3 takes the first.
        """
        name, node_name = self.name + suffix, self.name + (node or suffix)
        if not node or name not in self.network.components:
            start = f"component name={name} type={kind}Component"
            self.network.add(f"{start} {settings}".strip(), ref and f"{start} {ref}")
            self.network.components.add(name)
        self.network.add(
            f"component-node name={node_name} component={name} input={self.value.descriptor}"
        )
        self.value = self.network.outputs[node_name] = Input(node_name, dim or self.value.dim)
        return self.value

    def keep_dim(self, suffix: str, kind: str, settings: str = "") -> Input:
        return self.apply(suffix, kind, f"dim={self.value.dim} {settings}")

    def project(self, suffix: str, kind: str, dim: int, settings: str) -> Input:
        sizes = f"input-dim={self.value.dim} output-dim={dim}"
        return self.apply(suffix, kind, f"{sizes} {settings}", dim)

    def columns(self, suffix: str, node: Input, first: int, count: int) -> Input:
        name = self.name + suffix
        self.network.add(
            f"dim-range-node name={name} input-node={node.descriptor} dim={count} "
            f"dim-offset={first}"
        )
        self.network.outputs[name] = Input(name, count)
        return Input(name, count)

    def steps(self) -> list[str]:
        """What a name such as relu-batchnorm-layer lists."""
        return self.kind.split("-")[:-1]

    def finish(self) -> None:
        if self.options:
            raise RecipeError(f"the option {min(self.options)} is not supported for {self.kind}.")
        if self.name in self.network.previous:
            raise RecipeError(f"an earlier layer is named {self.name} too.")
        self.network.outputs[self.name] = self.value
        self.network.previous.append(self.name)
