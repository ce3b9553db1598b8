#!/usr/bin/env bash
# From 16 minutes of telephone prompts by one speaker to a chain model. The
# speech is Allison Smith's (CC BY-SA 3.0) and the pronunciations are CMUdict's,
# both from Debian packages.
# shellcheck disable=SC2034  # steps/flow.sh reads the sizes.
set -euo pipefail
recipe=$(dirname "$(realpath "$0")")
# shellcheck source=egs/wsj/s5/utils/stages.sh
. "$recipe/utils/stages.sh"
# shellcheck source=egs/wsj/s5/steps/flow.sh
. "$recipe/steps/flow.sh"

epochs=15
use_gpu=optional
sounds=/usr/share/asterisk/sounds/en_US_f_Allison
script=/usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz
cmudict=/usr/share/pocketsphinx/model/en-us/cmudict-en-us.dict
help_message="Usage: $0 [options]
  --epochs N       of chain training (default: $epochs)
  --use-gpu WHEN   yes, no or optional (default: $use_gpu)
  --sounds DIR, --script FILE, --cmudict FILE
                   the corpus, if Debian's packages are not installed$stage_help"
# shellcheck source=egs/wsj/s5/utils/parse_options.sh
. "$recipe/utils/parse_options.sh"
no_more_arguments "$@"
make_absolute sounds script cmudict
start_stages "$recipe" "${flow_outputs[@]}" data/local/{lexicon.txt,lm.arpa.gz}
# shellcheck source=egs/wsj/s5/path.sh
. ./path.sh
check_before_starting
data=$dir/data

oov='<UNK>'
mono_utterances=1000 mono_gaussians=1000 tri1_size=(400 2500) tri2_size=(400 2500)
ubm_gaussians=32 ivector_dim=20 chain_leaves=250
network=(160 40 64 '1 0 3 3 3')

stage local/prepare_data.sh "$sounds" "$script" "$cmudict" "$data"
stage utils/prepare_dict.sh "$data/local/lexicon.txt" "$data/local/dict"
train_gmms
stage utils/train_lm.sh --order 2 "$data/train" "$data/lang" "$data/local/lm.arpa.gz"
stage utils/format_lm.sh "$data/lang" "$data/local/lm.arpa.gz" "$data/lang_test"
decode_gmm "$data/lang_test"
prepare_chain
train_chain --chain.lm-opts --num-extra-lm-states=200 --egs.chunk-width 140,100,160,70,50 \
  --trainer.num-chunk-per-minibatch 32,16 \
  --trainer.optimization.num-jobs-initial 2 --trainer.optimization.num-jobs-final 2
decode_and_export_chain "$data/lang_test"
show_results
