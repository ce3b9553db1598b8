#!/usr/bin/env bash
# Trains a chain model on synthetic speech, and decodes new voices with it. Uses
# a GPU if there is one.
#
# Usage: run.sh [--dir FOLDER] [--utterances N] [--test-utterances N]
set -euo pipefail

recipe=$(cd "$(dirname "$0")" && pwd)
export KALDI_ROOT=$recipe/../../.. LC_ALL=C PYTHONDONTWRITEBYTECODE=1
# shellcheck source=tools/env.sh
. "$KALDI_ROOT/tools/env.sh"
# shellcheck source=tools/config/common_path.sh
. "$KALDI_ROOT/tools/config/common_path.sh"
# shellcheck source=egs/wsj/s5/utils/one_run.sh
. "$KALDI_ROOT/egs/wsj/s5/utils/one_run.sh"

dir=$KALDI_ROOT/build/demo utterances=192 test_utterances=40
help_message="Usage: $0 [--dir FOLDER] [--utterances N] [--test-utterances N]"
# shellcheck source=egs/wsj/s5/utils/parse_options.sh
. "$KALDI_ROOT/egs/wsj/s5/utils/parse_options.sh"
if [ $# -ne 0 ]; then
  echo "$help_message" >&2
  exit 2
fi
[[ $utterances$test_utterances =~ ^[0-9]+$ ]] || refuse '--utterances and --test-utterances need whole numbers.'
for output in conf/{mfcc.conf,network.config,online.conf} data/{train,test} lang exp/{final.mdl,model}; do
  [[ ! -e $dir/$output || -e $dir/log/prepare.log ]] ||
    refuse "the recipe would replace $dir/$output, which it did not make; give another --dir."
done
hold_folder "$dir" "$dir/log/.lock"
mkdir -p "$dir/conf" "$dir/exp"
cp "$recipe"/conf/* "$dir/conf"
cd "$dir"

stage() {  # FUNCTION MESSAGE
  echo "$2"
  log=log/$1.log
  interruptibly "$1" 2>"$log"
}
exec 3>&2
trap '[ $? -eq 0 ] || { tail -n 5 "$log"; echo "$0 failed; see $PWD/$log"; } >&3' EXIT

prepare() {
  "$recipe/local/make_speech.py" "$utterances" data/train
  "$recipe/local/make_speech.py" "$test_utterances" data/test
  "$recipe/local/make_lang.py" lang
  fstcompile lang/den.txt lang/den.fst
  fstcompile lang/HCLG.txt lang/HCLG.fst
  compute-mfcc-feats --config=conf/mfcc.conf scp:data/train/wav.scp ark,t:- |
    "$recipe/local/make_egs.py" --context=5 data/train/text |
    nnet3-chain-copy-egs ark:- ark:exp/cegs.ark
}

train() {
  local epoch=0 rate
  nnet3-init conf/network.config exp/0.raw
  for rate in 0.004 0.004 0.003 0.002 0.001 0.0005; do
    nnet3-chain-train --use-gpu=optional --srand=$epoch --leaky-hmm-coefficient=0.1 \
      "nnet3-copy --learning-rate=$rate exp/$epoch.raw - |" lang/den.fst \
      "ark:nnet3-chain-shuffle-egs --srand=$epoch ark:exp/cegs.ark ark:- |
         nnet3-chain-merge-egs --minibatch-size=8 ark:- ark:- |" exp/$((epoch + 1)).raw
    epoch=$((epoch + 1))
  done
  nnet3-am-init lang/tree lang/topo exp/$epoch.raw exp/final.mdl
  mkdir -p exp/model
  cp -r conf exp/final.mdl lang/{HCLG.fst,words.txt,word_boundary.int} exp/model
  awk '/Overall average objective/ { print "  epoch " ++n ": objective " $10 }' log/train.log
}

decode() {
  batched-wav-nnet3-cuda2 --use-gpu=optional --config=conf/online.conf \
    exp/final.mdl lang/HCLG.fst scp:data/test/wav.scp ark:exp/lat.ark
  lattice-best-path ark:exp/lat.ark ark,t:- |
    awk 'NR == FNR { word[$2] = $1; next } { for (i = 2; i <= NF; i++) $i = word[$i]; print }' \
      lang/words.txt - >exp/heard.txt
  compute-wer --text ark:data/test/text ark:exp/heard.txt >exp/wer
}

stage prepare 'Synthesising speech and making examples'
stage train 'Training'
stage decode 'Decoding'
paste -d '\n' <(sed 's/^/  said:  /' data/test/text) <(sed 's/^/  heard: /' exp/heard.txt) | sed -n 1,6p
cat exp/wer
echo "The model, lattices and logs are in $PWD"
echo 'To transcribe the test set, or other files of its language:'
printf '  %q %q %q\n' "$(command -v cortado-transcribe)" "$PWD/exp/model" "$PWD/data/test"
