#!/usr/bin/env bash
# From your own data to a chain model, with sizes that follow the amount of
# speech. To change more than the options allow, copy this folder and edit it.
# shellcheck disable=SC2034  # steps/flow.sh reads the sizes.
set -euo pipefail
recipe=$(dirname "$(realpath "$0")")
# shellcheck source=egs/wsj/s5/utils/stages.sh
. "$recipe/utils/stages.sh"
# shellcheck source=egs/wsj/s5/steps/flow.sh
. "$recipe/steps/flow.sh"

test='' lm='' adapt=''
oov='<UNK>'
sample_rate=
epochs=
gmm_iters=
chain_jobs=2
use_gpu=optional
help_message="Usage: $0 [options] <data-dir> <lexicon>
The data directory needs wav.scp, text and utt2spk, and may have segments. Each
line of the lexicon is a word and its phones.
  --test DIR       data to test on (default: a twentieth of the training data)
  --lm FILE        an ARPA model (default: a trigram of the training text)
  --adapt DIR      an exported chain model to fine-tune; the lexicon needs its phones
  --oov WORD       stands for words outside the lexicon (default: $oov)
  --sample-rate N  all audio is converted to it (default: the first file's, up to 16000)
  --epochs N       of chain training (default: from the amount of speech)
  --gmm-iters N    iterations of each GMM system, if fewer than 35 will do
  --chain-jobs N   jobs that each iteration averages (default: $chain_jobs)
  --use-gpu WHEN   yes, no or optional (default: $use_gpu)$stage_help"
# shellcheck source=egs/wsj/s5/utils/parse_options.sh
. "$recipe/utils/parse_options.sh"
if [ $# -ne 2 ]; then
  echo "$help_message" >&2
  exit 1
fi
source=$1 lexicon=$2
need_whole_number chain_jobs 1 9999
[[ ${sample_rate:-0} == 0 ]] || need_whole_number sample_rate 4000 384000
if [ -n "$gmm_iters" ]; then
  need_whole_number gmm_iters 2 35
  gmm_options=(--num-iters "$gmm_iters" --max-iter-inc $((gmm_iters * 5 / 7)))
fi
make_absolute source lexicon test lm adapt
own_outputs=(data/local/conf)
[ -n "$lm" ] || own_outputs+=(data/local/lm.arpa.gz)
[ -z "$adapt" ] || own_outputs+=(exp/given)
start_stages "$recipe" "${flow_outputs[@]}" "${own_outputs[@]}"
# shellcheck source=egs/wsj/s5/path.sh
. ./path.sh
epochs=${epochs:-1} check_before_starting "$source" "$lexicon" "$test" "$lm"
interruptibly launch preflight.custom "--test=$test" "--oov=$oov" "--chain-jobs=$chain_jobs" \
  "$source" "$lexicon" "$typed_in"
[ -z "$lm" ] || interruptibly launch preflight.language_model "$lm" "$lexicon"
[ -z "$adapt" ] || interruptibly launch preflight.adaptation "$adapt" "$lexicon"
data=$dir/data conf=$dir/data/local/conf

stage local/prepare_data.sh --test "$test" --relative-to="$typed_in" --sample-rate "${sample_rate:-0}" \
  "$source" "$data"
[ -z "$adapt" ] || start_from_model "$adapt"
stage utils/prepare_dict.sh ${adapt:+--model "$adapt"} --oov "$oov" "$lexicon" "$data/local/dict"
stage utils/data/get_utt2dur.sh "$data/train"

# Each size is its value at five hours times a power of the amount of speech.
hours=$(awk '{ seconds += $2 } END { print seconds / 3600 }' "$data/train/utt2dur")
sized() {  # AT-FIVE-HOURS POWER LOWEST HIGHEST [MULTIPLE]
  awk -v hours="$hours" -v size="$1" -v power="$2" -v low="$3" -v high="$4" -v step="${5:-1}" 'BEGIN {
    size *= (hours / 5) ^ power
    print step * int((size < low ? low : size > high ? high : size) / step + 0.5) }'
}
mono_utterances=$(sized 500 0.5 500 5000) mono_gaussians=$(sized 1000 0.3 150 1000)
tri1_size=("$(sized 2000 0.5 60 2500)" "$(sized 10000 0.5 300 20000)")
tri2_size=("$(sized 2500 0.6 60 6000)" "$(sized 15000 0.6 300 100000)")
ubm_gaussians=$(sized 512 0.9 8 512 8) ivector_dim=$(sized 100 0.55 10 100 10)
chain_leaves=$(sized 3500 0.9 60 6000)
strides='1 1 1 0 3 3 3 3 3 3 3 3'
[ "$(sized 5 1 0 5)" -ge 2 ] || strides='1 0 3 3 3'
network=("$(sized 768 0.5 64 1536 32)" "$(sized 96 0.3 24 160 8)" "$(sized 192 0.35 32 256 16)" "$strides")
[ -z "$adapt" ] || epochs=${epochs:-$(sized 2 -0.2 1 5)}
epochs=${epochs:-$(sized 8 -0.2 4 20)}
minibatch=$(sized 128 0.5 16 128 16)

train_gmms
[ -n "$lm" ] || stage utils/train_lm.sh "$data/train" "$data/lang" "$data/local/lm.arpa.gz"
stage utils/format_lm.sh "$data/lang" "${lm:-$data/local/lm.arpa.gz}" "$data/lang_test"
[ -n "$adapt" ] || decode_gmm "$data/lang_test"
prepare_chain
train_chain --chain.lm-opts "--num-extra-lm-states=$(sized 2000 0.8 20 2000)" \
  --egs.chunk-width 140,100,160,70,50,30 --trainer.num-chunk-per-minibatch "4:$minibatch" \
  --trainer.optimization.num-jobs-initial "$chain_jobs" --trainer.optimization.num-jobs-final "$chain_jobs"
decode_and_export_chain "$data/lang_test"
show_results
