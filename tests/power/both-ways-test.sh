#!/usr/bin/env bash
# A small recipe runs on POWER8, and each architecture reads the other's files.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
power=$CORTADO_BIN

CORTADO_BIN=$power "$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir power --utterances 64 --test-utterances 6
CORTADO_BIN=$NATIVE_BIN "$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir native --utterances 64 --test-utterances 6
expect_between "$(awk '/^%WER/ { print $2 }' power/exp/wer)" 0 10

# The reader decodes with the writer's model, and prints its files as it does.
reads() (  # READER WRITER FOLDER
  cd "$3"
  words() { "$1/lattice-best-path" ark:- ark,t:-; }
  "$2/compute-mfcc-feats" --config=conf/mfcc.conf scp:data/test/wav.scp ark:- |
    "$2/copy-feats" --compress ark:- ark:feats.ark
  expect_equal "$("$1/nnet3-latgen-faster" --acoustic-scale=1 --frame-subsampling-factor=3 \
    exp/final.mdl lang/HCLG.fst ark:feats.ark ark:- | words "$2")" "$(words "$2" <exp/lat.ark)"
  expect_equal "$(words "$1" <exp/lat.ark)" "$(words "$2" <exp/lat.ark)"
  "$1/nnet3-am-copy" exp/final.mdl copy.mdl
  expect_same_file copy.mdl exp/final.mdl
  "$1/nnet3-chain-copy-egs" ark:exp/cegs.ark ark:copy.ark
  expect_same_file copy.ark exp/cegs.ark
)
reads "$NATIVE_BIN" "$power" power
reads "$power" "$NATIVE_BIN" native
