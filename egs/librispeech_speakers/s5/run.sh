#!/usr/bin/env bash
# Speaker verification, from read English of LibriSpeech (Panayotov, Chen, Povey
# and Khudanpur; CC BY 4.0) to an equal error rate: x-vectors, scored by PLDA.
set -euo pipefail
recipe=$(dirname "$(realpath "$0")")
# shellcheck source=egs/wsj/s5/utils/stages.sh
. "$recipe/utils/stages.sh"
# shellcheck source=egs/wsj/s5/steps/flow.sh
. "$recipe/steps/flow.sh"

train='' test=''
mirror=https://www.openslr.org/resources
width=512
epochs=10
use_gpu=optional
help_message="Usage: $0 [options]
It downloads what is not given, from OpenSLR 31, and resumes if cut off.
  --train DIR      READER/CHAPTER folders of audio; each reader is a speaker
  --test DIR       the same, with other readers
  --mirror URL     (default: $mirror)
  --width N        of the network, and of an x-vector (default: $width; 96 suits a CPU)
  --epochs N       of training (default: $epochs)
  --use-gpu WHEN   yes, no or optional (default: $use_gpu)$stage_help"
# shellcheck source=egs/wsj/s5/utils/parse_options.sh
. "$recipe/utils/parse_options.sh"
no_more_arguments "$@"
need_whole_number width 8 4096
make_absolute train test
start_stages "$recipe" data/{train,train_sp,train_voiced,test,test_voiced,trials} \
  exp/{xvector,xvectors_train,xvectors_test,plda,scores}
# shellcheck source=egs/wsj/s5/path.sh
. ./path.sh
check_before_starting "$train" "$test"
data=$dir/data exp=$dir/exp corpus=$dir/data/corpus

# Five layers see 15 frames. The x-vector is the first layer after their pooling.
write_xvector_network() {  # WIDTH DATA CONFIG-DIR
  local layer="relu-batchnorm-layer dim=$1 name"
  mkdir -p "$3"
  printf '%s\n' "input name=input dim=$(feat-to-dim --print-args=false "scp:$2/feats.scp" -)" \
    "$layer=frames1 input=Append(-2,-1,0,1,2)" "$layer=frames2 input=Append(-2,0,2)" \
    "$layer=frames3 input=Append(-3,0,3)" "$layer=frames4" \
    "relu-batchnorm-layer dim=$((3 * $1)) name=frames5" \
    'stats-layer name=pooled config=mean+stddev(0:1:1:10000)' "$layer=xvector" "$layer=prefinal" \
    "output-layer name=output dim=$(wc -l <"$2/spk2utt")" >"$3/network.xconfig"
  steps/nnet3/xconfig_to_configs.py --xconfig-file "$3/network.xconfig" --config-dir "$3"
}

[ -n "$train" ] || stage utils/download.sh "$mirror/31/train-clean-5.tar.gz" "$corpus"
[ -n "$test" ] || stage utils/download.sh "$mirror/31/dev-clean-2.tar.gz" "$corpus"
stage local/data_prep.sh "${train:-$corpus/LibriSpeech/train-clean-5}" \
  "${test:-$corpus/LibriSpeech/dev-clean-2}" "$data"/{train,test,trials}
# Another speed is another voice, so this triples the speakers.
stage utils/data/perturb_data_dir_speed_3way.sh "$data/train" "$data/train_sp"
count=$(wc -l <"$data/train_sp/utt2spk")
[ "$count" -gt "$width" ] ||
  refuse "$count utterances, at three speeds, are too few for --width $width; give more, or a smaller width."
stage steps/make_mfcc.sh "${jobs[@]}" --mfcc-config conf/mfcc.conf "$data/train_sp"
stage steps/make_mfcc.sh "${jobs[@]}" --mfcc-config conf/mfcc.conf "$data/test"
stage steps/speakers/prepare_feats.sh "${jobs[@]}" --vad-config conf/vad.conf "$data/train_sp" "$data/train_voiced"
stage steps/speakers/prepare_feats.sh "${jobs[@]}" --vad-config conf/vad.conf "$data/test" "$data/test_voiced"
stage write_xvector_network "$width" "$data/train_voiced" "$exp/xvector/configs"
stage steps/speakers/train_xvector.sh "${jobs[@]}" --use-gpu "$use_gpu" --srand "$seed" --num-epochs "$epochs" \
  "$data/train_voiced" "$exp/xvector"
for part in train test; do
  stage steps/speakers/extract_xvectors.sh "${jobs[@]}" --use-gpu "$use_gpu" \
    "$exp/xvector/extractor.raw" "$data/${part}_voiced" "$exp/xvectors_$part"
done
stage steps/speakers/train_plda.sh "${jobs[@]}" "$data/train_voiced" "$exp/xvectors_train" "$exp/plda"
stage steps/speakers/score_trials.sh "${jobs[@]}" "$exp/plda" "$exp/xvectors_test" "$data/trials" "$exp/scores"
cat "$exp/scores/eer"
