#!/usr/bin/env bash
# --num-threads changes a network's outputs not at all, and its training only by rounding.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

"$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir . >/dev/null
compute-mfcc-feats --config=conf/mfcc.conf scp:data/test/wav.scp ark:feats.ark
head -c "$(($(wc -c <feats.ark) - 5))" feats.ark >cut.ark
nnet3-chain-merge-egs --minibatch-size=48 ark:exp/cegs.ark ark:merged.ark

objective() { sed -n "s/.*Overall [a-z -]* for 'output' is \([^ ]*\) .*/\1/p"; }
for threads in 1 3; do
  cpu=(--use-gpu=no "--num-threads=$threads")
  nnet3-compute "${cpu[@]}" exp/final.mdl ark:feats.ark "ark:scores.$threads"
  expect_error cut.ark nnet3-compute "${cpu[@]}" exp/final.mdl ark:cut.ark "ark:before.$threads"
  nnet3-chain-train "${cpu[@]}" exp/1.raw lang/den.fst ark:merged.ark "$threads.raw"
  nnet3-chain-compute-prob "${cpu[@]}" "$threads.raw" lang/den.fst ark:merged.ark 2>&1 | objective >"objective.$threads"
done
expect_same_file scores.1 scores.3
expect_same_file before.1 before.3
expect_equal "$(feat-to-len ark:before.3 ark,t:- | wc -l)" 39
expect_between "$(paste objective.1 objective.3 | awk 'NF == 2 { print $1 - $2 }')" -0.001 0.001
expect_error --num-threads nnet3-chain-train --use-gpu=no --num-threads=0 exp/1.raw lang/den.fst ark:merged.ark out
expect_error --num-threads nnet3-compute --use-gpu=no --num-threads=0 exp/final.mdl ark:feats.ark ark:out
