#!/usr/bin/env bash
# A small recipe learns on POWER8 as on x86, and each reads the other's files.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
power=$CORTADO_BIN

recipe=("$KALDI_ROOT/egs/synthetic/s5/run.sh" --utterances 64 --test-utterances 6)
CORTADO_BIN=$power "${recipe[@]}" --dir power | tee power.log
CORTADO_BIN=$NATIVE_BIN "${recipe[@]}" --dir native | tee native.log

objective() { awk -v epoch="$2:" '$1 == "epoch" && $2 == epoch { print $4 }' "$1.log"; }
errors() { awk '/^%WER/ { print $4 }' "$1/exp/wer"; }
for epoch in {1..6}; do
  expect_between "$(awk "BEGIN { print ($(objective power "$epoch")) - ($(objective native "$epoch")) }")" -0.01 0.01
done
expect_between "$(objective power 6)" -0.05 0
expect_between "$(errors power)" 0 $(($(errors native) + 2))

# Emulation decodes too little for a steady error rate, so x86 tries that model on more.
mkdir more
cp -r native/{conf,lang} power/exp/final.mdl more
(
  cd more
  "$KALDI_ROOT/egs/synthetic/s5/local/make_speech.py" 40 data/test
  "$KALDI_ROOT/egs/wsj/s5/utils/sym2int.pl" -f 2- lang/words.txt data/test/text >said
  export PATH=$NATIVE_BIN:$PATH
  batched-wav-nnet3-cuda2 --use-gpu=no --config=conf/online.conf final.mdl lang/HCLG.fst scp:data/test/wav.scp ark:- |
    lattice-best-path ark:- ark,t:heard
  expect_between "$(compute-wer --text ark:said ark:heard | awk '/^%WER/ { print $2 }')" 0 10
)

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
