#!/usr/bin/env python3
"""Writes the symbols, topology, tree and graphs of the made-up language, as text."""

import argparse
from pathlib import Path

from language import NUM_PHONES, SILENCE, WORDS, Arc, acceptor_text, arcs_into, phones_of


def word_loop() -> tuple[list[Arc], list[int]]:
    """The arcs and final states of any sequence of words. State p is inside phone p."""
    between_words = [0, SILENCE] + [phones_of(word)[-1] for word in WORDS]
    arcs = list(arcs_into(SILENCE, SILENCE, between_words, "silence"))
    for word in WORDS:
        first, second = phones_of(word)
        arcs += arcs_into(first, first, between_words, word)
        arcs += arcs_into(second, second, [first])
    return sorted(arcs), between_words


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    phones = range(1, NUM_PHONES + 1)
    arcs, finals = word_loop()
    leaves = " ".join(f"TE -1 2 ( CE {2 * p - 2} CE {2 * p - 1} )" for p in phones)
    files = {
        "words.txt": "".join(f"{word} {i}\n" for i, word in enumerate(["<eps>", *WORDS])),
        "word_boundary.int": "".join(
            f"{p} {'nonword' if p == SILENCE else 'end' if p % 2 else 'begin'}\n" for p in phones
        ),
        "topo": "<Topology> <TopologyEntry>\n"
        f"<ForPhones> {' '.join(map(str, phones))} </ForPhones>\n"
        "<State> 0 <ForwardPdfClass> 0 <SelfLoopPdfClass> 1\n"
        "<Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State>\n"
        "</TopologyEntry> </Topology>\n",
        "tree": f"ContextDependency 1 0 ToPdf TE 0 {NUM_PHONES + 1} ( NULL {leaves} )\n"
        "EndContextDependency\n",
        "den.txt": acceptor_text(arcs, finals),
        "HCLG.txt": "".join(" ".join(map(str, arc)) + "\n" for arc in arcs)
        + "".join(f"{state}\n" for state in finals),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)


if __name__ == "__main__":
    main()
