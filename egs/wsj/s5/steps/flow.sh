# shellcheck shell=bash
# shellcheck disable=SC2154  # The recipe sets dir, jobs, seed and the sizes.
# The road that the recipes share, as functions of stages (utils/stages.sh). They
# start from $dir/data/{train,test} and $dir/data/local/dict, and use the
# recipe's conf/mfcc.conf and conf/mfcc_hires.conf unless $conf is set.
# After start_from_model, they fine-tune that model instead of training a new one.

# What the functions below write within $dir, for start_stages.
# shellcheck disable=SC2034  # The recipe reads it.
flow_outputs=(data/{train,train_short,train_sp,train_sp_hires,train_sp_hires_max2,test,test_hires}
  data/{lang,lang_nosp,lang_test,lang_chain} data/local/{dict,dict_probs,lang}
  exp/{mono,tri1,tri2b}{,_ali} exp/{tri3b,model} exp/chain/{lats,tree,tdnn}
  exp/nnet3/{pca,diag_ubm,extractor,ivectors_train,ivectors_test})

given='' network_config='' early_graph=''
# If false, a triphone system starts from the alignments that the one before trained on.
align_between_triphones=true
# Further options of the steps.
lang_options=() gmm_options=() lattice_options=()
ubm_options=() extractor_options=() training_ivector_options=()

# Refuses now what would otherwise fail after the early stages. Needs: epochs, use_gpu.
check_before_starting() {  # FILE-OR-EMPTY...
  local file
  for file; do
    [[ -z $file || -r $file ]] || refuse "cannot read $file; check its name."
  done
  [[ $epochs =~ ^([0-9]*\.)?0*[1-9][0-9]*(\.[0-9]*)?$ ]] || refuse "--epochs needs a positive number, not '$epochs'."
  case $use_gpu in
    no | false | optional) ;;
    yes | true | wait)
      cuda-compiled 2>/dev/null || refuse 'this build has no CUDA; give --use-gpu no, or configure --use-cuda.'
      [[ $cmd != run.pl* || $use_gpu == wait ]] || cuda-gpu-available 2>/dev/null ||
        refuse 'there is no usable GPU; cuda-gpu-available says why. Or give --use-gpu no.'
      ;;
    *) refuse "--use-gpu must be yes, no, wait or optional, not '$use_gpu'." ;;
  esac
}

# Takes the model's phones, features, i-vector extractor, tree and network.
start_from_model() {  # EXPORTED-MODEL
  given=$dir/exp/given
  stage steps/online/nnet3/import_model.sh "$1" "$given"
  network_config=$(printf %s "$given"/conf/*.conf)
  lang_options=(--phone-symbol-table "$given/phones.txt")
  grep -q '_B[[:blank:]]' "$given/phones.txt" || lang_options+=(--position-dependent-phones false)
}

# Prints mfcc for conf/mfcc_hires.conf.
kind_of() {  # CONFIG
  local name=${1##*/}
  echo "${name%%[_.]*}"
}

add_features() {  # CONFIG DATA
  "steps/make_$(kind_of "$1").sh" "${jobs[@]}" "--$(kind_of "$1")-config" "$1" "$2"
  steps/compute_cmvn_stats.sh "${jobs[@]}" "$2"
}

train_gmms() {
  prepare_first_lang
  add_gmm_features
  train_gmm_systems
  add_pronunciation_probs
}

# Needs: oov.
prepare_first_lang() {
  local data=$dir/data
  stage utils/prepare_lang.sh "${lang_options[@]}" "$data/local/dict" "$oov" "$data/local/lang" "$data/lang_nosp"
}

add_gmm_features() {
  stage add_features "${conf:-conf}/mfcc.conf" "$dir/data/train"
  stage add_features "${conf:-conf}/mfcc.conf" "$dir/data/test"
}

# Leaves exp/tri3b.
# Needs: mono_utterances, mono_gaussians, tri1_size, tri2_size.
train_gmm_systems() {
  local data=$dir/data exp=$dir/exp train=$dir/data/train lang=$dir/data/lang_nosp
  local training=("${jobs[@]}" --srand "$seed" "${gmm_options[@]}") ali=''
  if "$align_between_triphones"; then ali=_ali; fi
  stage utils/subset_data_dir.sh --shortest "$train" "$mono_utterances" "$data/train_short"
  stage steps/train_mono.sh "${training[@]}" --boost-silence 1.25 --totgauss "$mono_gaussians" \
    "$data/train_short" "$lang" "$exp/mono"
  stage steps/align_si.sh "${jobs[@]}" --boost-silence 1.25 "$train" "$lang" "$exp/mono" "$exp/mono_ali"
  stage steps/train_deltas.sh "${training[@]}" --boost-silence 1.25 "${tri1_size[@]}" \
    "$train" "$lang" "$exp/mono_ali" "$exp/tri1"
  [ -z "$ali" ] || stage steps/align_si.sh "${jobs[@]}" "$train" "$lang" "$exp/tri1" "$exp/tri1_ali"
  stage steps/train_lda_mllt.sh "${training[@]}" --splice-opts '--left-context=3 --right-context=3' \
    "${tri2_size[@]}" "$train" "$lang" "$exp/tri1$ali" "$exp/tri2b"
  [ -z "$ali" ] || stage steps/align_si.sh "${jobs[@]}" "$train" "$lang" "$exp/tri2b" "$exp/tri2b_ali"
  stage steps/train_sat.sh "${training[@]}" "${tri2_size[@]}" "$train" "$lang" "$exp/tri2b$ali" "$exp/tri3b"
}

# Leaves data/lang. Needs: oov.
add_pronunciation_probs() {
  local data=$dir/data exp=$dir/exp
  stage steps/get_prons.sh "${jobs[@]}" "$data/train" "$data/lang_nosp" "$exp/tri3b"
  stage utils/dict_dir_add_pronprobs.sh "$data/local/dict" \
    "$exp"/tri3b/{pron_counts_nowb,sil_counts_nowb,pron_bigram_counts_nowb}.txt "$data/local/dict_probs"
  stage utils/prepare_lang.sh "${lang_options[@]}" "$data/local/dict_probs" "$oov" "$data/local/lang" "$data/lang"
}

decode_gmm() {  # LANG
  stage utils/mkgraph.sh "${jobs[@]}" "$1" "$dir/exp/tri3b" "$dir/exp/tri3b/graph"
  stage steps/decode_fmllr.sh "${jobs[@]}" "$dir/exp/tri3b/graph" "$dir/data/test" "$dir/exp/tri3b/decode_test"
}

add_hires_copy() {  # CONFIG VARY-VOLUME SOURCE TARGET
  utils/copy_data_dir.sh "$3" "$4"
  if "$2"; then utils/data/perturb_data_dir_volume.sh --srand "$seed" "$4"; fi
  add_features "$1" "$4"
}

train_extractor() {  # DATA
  local nnet3=$dir/exp/nnet3
  stage steps/online/nnet2/get_pca_transform.sh "${jobs[@]}" --max-utts 250 --subsample 2 \
    --splice-opts '--left-context=3 --right-context=3' "$1" "$nnet3/pca"
  stage steps/online/nnet2/train_diag_ubm.sh "${jobs[@]}" --srand "$seed" "${ubm_options[@]}" \
    --num-frames $((700 * ubm_gaussians)) "$1" "$ubm_gaussians" "$nnet3/pca" "$nnet3/diag_ubm"
  stage steps/online/nnet2/train_ivector_extractor.sh "${jobs[@]}" --srand "$seed" "${extractor_options[@]}" \
    --max-utts $((25 * ivector_dim)) --ivector-dim "$ivector_dim" "$1" "$nnet3/diag_ubm" "$extractor"
}

prepare_chain() {
  prepare_network_inputs
  extract_ivectors
  prepare_supervision "$dir/data/lang"
}

# Leaves the perturbed data and the i-vector extractor, and needs no GMM.
# Needs: ubm_gaussians, ivector_dim.
prepare_network_inputs() {
  local data=$dir/data nnet3=$dir/exp/nnet3 hires=$dir/data/train_sp_hires
  network_config=${network_config:-${conf:-conf}/mfcc_hires.conf} extractor=${given:-$nnet3}/extractor
  stage utils/data/perturb_data_dir_speed_3way.sh "$data/train" "$data/train_sp"
  stage add_features "${conf:-conf}/mfcc.conf" "$data/train_sp"
  stage --reads "$seed" add_hires_copy "$network_config" true "$data/train_sp" "$hires"
  stage add_hires_copy "$network_config" false "$data/test" "$data/test_hires"
  [ -n "$given" ] || train_extractor "$hires"
}

extract_ivectors() {
  extract_training_ivectors
  extract_test_ivectors
}

# It makes extractor empty for a model without one.
extract_training_ivectors() {
  local nnet3=$dir/exp/nnet3 hires=$dir/data/train_sp_hires
  if [[ -z $given || -e $extractor/final.ie ]]; then
    # Short speakers teach the network to do with the little that decoding starts from.
    stage utils/data/modify_speaker_info.sh --utts-per-spk-max 2 "$hires" "${hires}_max2"
    stage steps/online/nnet2/extract_ivectors_online.sh "${jobs[@]}" "${training_ivector_options[@]}" \
      "${hires}_max2" "$extractor" "$nnet3/ivectors_train"
  else
    extractor=
  fi
}

extract_test_ivectors() {
  [ -z "$extractor" ] || stage steps/online/nnet2/extract_ivectors_online.sh "${jobs[@]}" --max-count 100 \
    "$dir/data/test_hires" "$extractor" "$dir/exp/nnet3/ivectors_test"
}

# Leaves the perturbed data's lattices, and exp/chain/tree.
# Needs: chain_leaves.
prepare_supervision() {  # LANG
  local data=$dir/data chain=$dir/exp/chain
  stage steps/align_fmllr_lats.sh "${jobs[@]}" "${lattice_options[@]}" \
    "$data/train_sp" "$1" "$dir/exp/tri3b" "$chain/lats"
  if [ -n "$given" ]; then
    stage steps/nnet3/chain/reuse_tree.sh "${jobs[@]}" "$given" "$chain/lats" "$chain/tree"
  else
    stage steps/nnet3/chain/prepare_lang.sh "$1" "$data/lang_chain"
    stage steps/nnet3/chain/build_tree.sh "${jobs[@]}" --frame-subsampling-factor 3 \
      --context-opts '--context-width=2 --central-position=1' "$chain_leaves" \
      "$data/train_sp" "$data/lang_chain" "$chain/lats" "$chain/tree"
  fi
}

# A factored TDNN with SpecAugment. Each stride adds a layer.
write_network() {  # WIDTH BOTTLENECK PREFINAL STRIDES CONFIG-DIR
  local l2=l2-regularize=0.03 layer=1 stride pdfs
  pdfs=$(tree-info --print-args=false "$dir/exp/chain/tree/tree" | awk '$1 == "num-pdfs" { print $2 }')
  mkdir -p "$5"
  {
    echo "input name=ivector dim=$ivector_dim"
    echo 'input name=input dim=40'
    echo 'idct-layer name=idct input=input dim=40 cepstral-lifter=22'
    echo 'batchnorm-component name=batchnorm0'
    echo 'spec-augment-layer name=spec-augment freq-max-proportion=0.5 time-zeroed-proportion=0.2' \
      'time-mask-max-frames=20'
    echo 'delta-layer name=delta'
    echo 'no-op-component name=input2 input=Append(delta, Scale(0.4, ReplaceIndex(ivector, t, 0)))'
    echo "relu-batchnorm-layer name=tdnn1 $l2 dim=$1"
    for stride in $4; do
      layer=$((layer + 1))
      echo "tdnnf-layer name=tdnnf$layer $l2 bypass-scale=0.66 dim=$1 bottleneck-dim=$2 time-stride=$stride"
    done
    echo "linear-component name=prefinal-l $l2 dim=$3 orthonormal-constraint=-1.0"
    echo "prefinal-layer name=prefinal-chain input=prefinal-l $l2 small-dim=$3 big-dim=$1"
    echo "output-layer name=output include-log-softmax=false dim=$pdfs l2-regularize=0.015"
    echo "prefinal-layer name=prefinal-xent input=prefinal-l $l2 small-dim=$3 big-dim=$1"
    echo "output-layer name=output-xent dim=$pdfs learning-rate-factor=5.0 l2-regularize=0.015"
  } >"$5/network.xconfig"
  steps/nnet3/xconfig_to_configs.py --xconfig-file "$5/network.xconfig" --config-dir "$5"
}

# Leaves exp/chain/tdnn. Needs: network (the first arguments of write_network),
# epochs, use_gpu.
train_chain() {  # OPTION-OF-TRAIN.PY...
  local chain=$dir/exp/chain start=()
  if [ -z "$given" ]; then
    stage --reads "$chain/tree" --reads "$ivector_dim" write_network "${network[@]}" "$chain/tdnn/configs"
  else
    start=(--trainer.input-model "$given/final.mdl" --trainer.optimization.initial-effective-lrate 0.0005
      --trainer.optimization.final-effective-lrate 0.00005)
    grep -qa '^output-node name=output-xent ' "$given/final.mdl" || start+=(--chain.xent-regularize 0)
  fi
  stage steps/nnet3/chain/train.py "${jobs[@]}" --use-gpu "$use_gpu" --trainer.srand "$seed" \
    --feat.online-ivector-dir "${extractor:+$dir/exp/nnet3/ivectors_train}" \
    --feat.cmvn-opts '--norm-means=false --norm-vars=false' \
    --chain.xent-regularize 0.1 --chain.leaky-hmm-coefficient 0.1 --chain.apply-deriv-weights false \
    --trainer.num-epochs "$epochs" --trainer.frames-per-iter 3000000 \
    --trainer.optimization.initial-effective-lrate 0.002 \
    --trainer.optimization.final-effective-lrate 0.0002 "${start[@]}" "$@" \
    --feat-dir "$dir/data/train_sp_hires" --tree-dir "$chain/tree" --lat-dir "$chain/lats" --dir "$chain/tdnn"
}

# A graph needs only the tree, so it can be made beside the training. It sets early_graph.
make_graph_from_tree() {  # LANG
  early_graph=$dir/exp/chain/graph
  stage utils/mkgraph.sh "${jobs[@]}" --self-loop-scale 1.0 "$1" "$dir/exp/chain/tree" "$early_graph"
}

# Decodes the test set, and leaves the recogniser in $dir/exp/model.
decode_and_export_chain() {  # LANG
  local tdnn=$dir/exp/chain/tdnn model kind features=()
  if [ -n "$early_graph" ]; then
    stage cp -rT "$early_graph" "$tdnn/graph"
  else
    stage utils/mkgraph.sh "${jobs[@]}" --self-loop-scale 1.0 "$1" "$tdnn" "$tdnn/graph"
  fi
  for model in ${given:+"$given"} "$tdnn"; do
    stage steps/nnet3/decode.sh "${jobs[@]}" --use-gpu "$use_gpu" --acwt 1.0 --post-decode-acwt 10.0 \
      --frames-per-chunk 140 --lattice-beam 6 \
      --online-ivector-dir "${extractor:+$dir/exp/nnet3/ivectors_test}" \
      "$tdnn/graph" "$dir/data/test_hires" "$model/decode_test"
  done
  kind=$(kind_of "$network_config")
  [ "$kind" = mfcc ] || features=(--feature-type "$kind")
  stage steps/online/nnet3/prepare_online_decoding.sh "${features[@]}" "--$kind-config" "$network_config" \
    --graph "$tdnn/graph" "$1" ${extractor:+"$extractor"} "$tdnn" "$dir/exp/model"
}

show_results() {
  local best=$dir/exp/chain/tdnn/decode_test/scoring_kaldi/best.txt
  echo
  awk 'NR == FNR { said[$1] = $0; next }
    NF > 4 && shown++ < 4 {
      line = said[$1]; sub(/^[^ ]+ /, "", line); sub(/^[^ ]+ /, "")
      print "said:  " line "\nheard: " $0 "\n"
    }' "$dir/data/test/text" "$best"
  cat "${given:-$dir/exp/tri3b}"/decode_test/scoring_kaldi/best_wer 2>/dev/null || true
  cat "$dir"/exp/chain/tdnn/decode_test/scoring_kaldi/best_wer
  awk -F '\t' '{ all += $2 } $4 ~ /train.py/ { chain = $2 }
    END { print "The stages took " all " s, of which chain training took " chain " s." }' "$dir/stages.tsv"
  echo 'To transcribe your own file:'
  printf '  %q %q FILE\n' "$(command -v cortado-transcribe)" "$dir/exp/model"
}
