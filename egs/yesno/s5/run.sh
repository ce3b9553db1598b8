#!/usr/bin/env bash
# The smallest recipe: monophones for one speaker who says yes and no in Hebrew.
set -euo pipefail
recipe=$(dirname "$(realpath "$0")")
# shellcheck source=egs/wsj/s5/utils/stages.sh
. "$recipe/utils/stages.sh"

corpus=https://www.openslr.org/resources/1/waves_yesno.tar.gz
help_message="Usage: $0 [options]
  --corpus FILE    waves_yesno.tar.gz, if it is here (default: download OpenSLR 1)$stage_help"
# shellcheck source=egs/wsj/s5/utils/parse_options.sh
. "$recipe/utils/parse_options.sh"
no_more_arguments "$@"
[[ $corpus == *://* ]] || make_absolute corpus
start_stages "$recipe" data/{train,test,lang,lang_test} data/local/{lexicon.txt,dict,lang} exp/mono
# shellcheck source=egs/wsj/s5/path.sh
. ./path.sh
data=$dir/data exp=$dir/exp

add_features() {  # DATA
  steps/make_mfcc.sh "${jobs[@]}" "$1"
  steps/compute_cmvn_stats.sh "$1"
}

stage utils/download.sh "$corpus" "$data/corpus"
stage local/prepare_data.sh "$data/corpus/waves_yesno" "$data"
stage utils/prepare_dict.sh --oov '<SIL>' "$data/local/lexicon.txt" "$data/local/dict"
stage utils/prepare_lang.sh --position-dependent-phones false "$data/local/dict" '<SIL>' \
  "$data/local/lang" "$data/lang"
stage utils/format_lm.sh "$data/lang" conf/task.arpa "$data/lang_test"
stage --reads conf/mfcc.conf add_features "$data/train"
stage --reads conf/mfcc.conf add_features "$data/test"
stage steps/train_mono.sh "${jobs[@]}" --srand "$seed" --totgauss 400 "$data/train" "$data/lang" "$exp/mono"
stage utils/mkgraph.sh "${jobs[@]}" "$data/lang_test" "$exp/mono" "$exp/mono/graph"
stage steps/decode.sh "${jobs[@]}" "$exp/mono/graph" "$data/test" "$exp/mono/decode_test"
cat "$exp/mono/decode_test/scoring_kaldi/best_wer"
