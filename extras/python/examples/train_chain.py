#!/usr/bin/env python3
"""Trains a small PyTorch TDNN with the chain loss, on a GPU if there is one.

It takes the den.fst and the examples of any chain recipe, and needs nnet3-chain-shuffle-egs and
nnet3-chain-merge-egs on PATH. After egs/synthetic/s5/run.sh, in its folder:
  train_chain.py lang/den.fst exp/cegs.ark
"""

import argparse
import shlex

import cortado
import torch
from cortado.torch import ChainLoss

CONTEXT = 2  # input frames on each side that the first layer reads


class Tdnn(torch.nn.Module):
    def __init__(self, example: cortado.ChainExample, width: int = 256) -> None:
        super().__init__()
        dim, step = example.inputs["input"].shape[2], example.output_times.step
        layers = [torch.nn.BatchNorm1d(dim), torch.nn.Conv1d(dim, width, 2 * CONTEXT + 1, step)]
        for _ in range(3):
            layers += [torch.nn.ReLU(), torch.nn.BatchNorm1d(width)]
            layers += [torch.nn.Conv1d(width, width, 3, padding=1)]
        self.body = torch.nn.Sequential(*layers, torch.nn.ReLU())
        self.output = torch.nn.Linear(width, example.output_shape[2])

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.output(self.body(features.transpose(1, 2)).transpose(1, 2))


def features_of(example: cortado.ChainExample) -> torch.Tensor:
    """The frames that give one output for each of the example's."""
    times = example.input_times["input"]
    first = times.index(example.output_times[0] - CONTEXT)
    last = times.index(example.output_times[-1] + CONTEXT)
    return torch.from_numpy(example.inputs["input"][:, first : last + 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("den_fst")
    parser.add_argument("archive", help="of chain examples, not yet merged")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--minibatch-size", type=int, default=32)
    args = parser.parse_args()
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    archive = shlex.quote(f"ark:{args.archive}")

    model = Tdnn(next(cortado.read_chain_examples(f"ark:{args.archive}"))).to(device)
    optimizer = torch.optim.Adam(model.parameters(), 1e-3)
    chain_loss = ChainLoss(args.den_fst, leaky_hmm_coefficient=0.1, l2_regularize=5e-5)
    for epoch in range(args.epochs):
        minibatches = (
            f"ark,bg:nnet3-chain-shuffle-egs --srand={epoch} {archive} ark:- |"
            f"nnet3-chain-merge-egs --minibatch-size=1:{args.minibatch_size} ark:- ark:- |"
        )
        total, frames = torch.zeros((), device=device), 0
        for example in cortado.read_chain_examples(minibatches):
            count = example.output_shape[0] * example.output_shape[1]
            loss = chain_loss(model(features_of(example).to(device)), example)
            optimizer.zero_grad()
            (loss / count).backward()
            optimizer.step()
            total, frames = total + loss.detach(), frames + count
        print(f"epoch {epoch + 1}: objective {-total.item() / frames:.4f} per frame")
    held = cortado.memory_stats().peak_held_bytes / 2**20
    print(f"Cortado held at most {held:.0f} MiB of GPU memory.")


if __name__ == "__main__":
    main()
