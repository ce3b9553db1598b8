#!/usr/bin/env bash
# Five hours of read English, from LibriSpeech (Panayotov, Chen, Povey and
# Khudanpur; CC BY 4.0), to a chain model of 5 million parameters.
# shellcheck disable=SC2034  # steps/flow.sh reads the sizes.
set -euo pipefail
recipe=$(dirname "$(realpath "$0")")
# shellcheck source=egs/wsj/s5/utils/stages.sh
. "$recipe/utils/stages.sh"
# shellcheck source=egs/wsj/s5/steps/flow.sh
. "$recipe/steps/flow.sh"

train='' test='' lexicon='' lm=''
mirror=https://www.openslr.org/resources
epochs=8
use_gpu=optional
test_gmm=false
help_message="Usage: $0 [options]
It downloads what is not given, from OpenSLR 31 and 11, and resumes if cut off.
  --train DIR      READER/CHAPTER folders of audio and *.trans.txt
  --test DIR       the same
  --lexicon FILE   words and their phones; may be gzipped
  --lm FILE        an ARPA model; may be gzipped
  --mirror URL     (default: $mirror)
  --test-gmm BOOL  also decode with the last GMM (default: $test_gmm)
  --epochs N       of chain training (default: $epochs)
  --use-gpu WHEN   yes, no or optional (default: $use_gpu)$stage_help"
# shellcheck source=egs/wsj/s5/utils/parse_options.sh
. "$recipe/utils/parse_options.sh"
no_more_arguments "$@"
make_absolute train test lexicon lm
start_stages "$recipe" "${flow_outputs[@]}" exp/chain/graph
# shellcheck source=egs/wsj/s5/path.sh
. ./path.sh
check_before_starting "$train" "$test" "$lexicon" "$lm"
[[ -z $lm || -z $lexicon ]] || interruptibly launch preflight.language_model "$lm" "$lexicon"
data=$dir/data corpus=$dir/data/corpus

oov='<UNK>'
mono_utterances=500 mono_gaussians=1000 tri1_size=(2000 10000) tri2_size=(2500 15000)
ubm_gaussians=512 ivector_dim=100 chain_leaves=3500
network=(768 96 192 '1 1 1 0 3 3 3 3 3 3 3 3')
# These models only supply the network's supervision and inputs, so they get half of
# the steps' iterations.
gmm_options=(--num-iters 18 --max-iter-inc 13) ubm_options=(--num-iters 12) extractor_options=(--num-iters 5)
align_between_triphones=false
# A transcript's graph is narrow, so more states would mostly lie outside the lattices' beam.
lattice_options=(--min-active 20)
# Training draws one i-vector for each chunk of 100 frames or more.
training_ivector_options=(--ivector-period 50)

prepare_dict_and_lang() {
  stage utils/prepare_dict.sh "${lexicon:-$corpus/librispeech-lexicon.txt}" "$data/local/dict"
  prepare_first_lang
}

# The supervision keeps no costs of the lexicon, so it need not wait for the pronunciations' probabilities.
supervise() {
  prepare_supervision "$data/lang_nosp"
}

train_network() {
  train_chain --chain.lm-opts --num-extra-lm-states=2000 --egs.chunk-width 140,100,160 \
    --egs.opts '--constrained false' --trainer.num-chunk-per-minibatch 128,64,1:63 \
    --trainer.optimization.num-jobs-initial 2 --trainer.optimization.num-jobs-final 2 \
    --trainer.add-option=--gpu-jobs=2
}

make_graph() {
  add_pronunciation_probs
  stage utils/format_lm.sh "$data/lang" "${lm:-$corpus/3-gram.pruned.3e-7.arpa.gz}" "$data/lang_test"
  make_graph_from_tree "$data/lang_test"
}

[ -n "$train" ] || stage utils/download.sh "$mirror/31/train-clean-5.tar.gz" "$corpus"
[ -n "$test" ] || stage utils/download.sh "$mirror/31/dev-clean-2.tar.gz" "$corpus"
[ -n "$lexicon" ] || stage utils/download.sh "$mirror/11/librispeech-lexicon.txt" "$corpus"
[ -n "$lm" ] || stage utils/download.sh "$mirror/11/3-gram.pruned.3e-7.arpa.gz" "$corpus"
stage local/data_prep.sh "${train:-$corpus/LibriSpeech/train-clean-5}" "$data/train"
stage local/data_prep.sh "${test:-$corpus/LibriSpeech/dev-clean-2}" "$data/test"
side_by_side prepare_dict_and_lang add_gmm_features
side_by_side train_gmm_systems prepare_network_inputs
side_by_side supervise extract_training_ivectors
side_by_side extract_test_ivectors train_network make_graph
decode_and_export_chain "$data/lang_test"
if "$test_gmm"; then decode_gmm "$data/lang_test"; fi
show_results
