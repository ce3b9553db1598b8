# shellcheck shell=bash
# What the drivers that compare networks with stock Kaldi's share. Source it after stock.sh and corpus.sh.
# It makes data, mfcc.conf, feats.ark and two minibatches in egs.ark.
link_steps
make_data 16 data
echo --sample-frequency=8000 --dither=0 | tr ' ' '\n' >mfcc.conf
compute-mfcc-feats --config=mfcc.conf scp:data/wav.scp ark:feats.ark
feat-to-len ark:feats.ark ark,t:- |
  awk '{ printf "%s", $1; for (t = 0; t < $2; t++) printf " [ %d 1 ]", (NR + int(t / 9)) % 6; print "" }' |
  nnet3-get-egs --num-pdfs=6 --left-context=20 --right-context=9 --num-frames=30 ark:feats.ark ark:- ark:- |
  nnet3-subset-egs --n=32 ark:- ark:- | nnet3-merge-egs --minibatch-size=16 ark:- ark:egs.ark

# The words must be the same, and each number the same but for rounding.
expect_same_text() {  # TOLERANCE FILE FILE
  expect_equal "$(paste <(tr -s ' ,=' '\n' <"$2") <(tr -s ' ,=' '\n' <"$3") | awk -F '\t' -v most="$1" '
    $1 != $2 && !($1 $2 ~ /^[0-9.e+-]*$/ && ($1 - $2) ^ 2 <= (most * $2) ^ 2 + 1e-12) && ++wrong < 5')" ''
}

# Cortado's copies, from and to both formats, must be the same to stock.
expect_same_files() {  # FILE
  stock nnet3-copy --binary=false "$1" stock.text
  nnet3-copy "$1" - | stock nnet3-copy --binary=false - ours.text
  cmp ours.text stock.text
  nnet3-copy --binary=false stock.text - | stock nnet3-copy --binary=false - ours.text
  expect_same_text 1e-4 ours.text stock.text
}

# Stock makes the network.
make_network() {  # NAME LAYER...
  printf '%s\n' 'input name=input dim=13' 'no-op-component name=scaled input=Scale(0.1, input)' "${@:2}" \
    'output-layer name=output dim=6 param-stddev=0.3' >"$1.xconfig"
  steps/nnet3/xconfig_to_configs.py --xconfig-file "$1.xconfig" --config-dir "$1"
  stock nnet3-init "$1/final.config" - | stock nnet3-copy --learning-rate=0.002 - "$1.raw"
  expect_equal "$(nnet3-info "$1.raw" | head -n 4)" "$(stock nnet3-info "$1.raw" | head -n 4)"
  expect_same_files "$1.raw"
}

# The changes that two minibatches make must agree. With more they drift apart:
# the peepholes' natural gradient has three samples, and magnifies rounding.
expect_same_training() {  # NAME TOLERANCE FLAG...
  nnet3-train --use-gpu=no "${@:3}" "$1.raw" ark:egs.ark ours.raw
  stock nnet3-train --use-gpu=no "${@:3}" "$1.raw" ark:egs.ark stock.raw
  for trained in "$1" ours stock; do nnet3-compute --use-gpu=no "$trained.raw" ark:feats.ark ark:"$trained.out"; done
  for trained in ours stock; do matrix-sum --scale2=-1 ark:$trained.out "ark:$1.out" ark,t:$trained.txt; done
  expect_between "$(relative_gap ours.txt stock.txt)" 0 "$2"
}

# Streaming carries a recurrence from chunk to chunk. The graph allows any pdfs.
expect_same_streaming() {  # NAME
  steps/nnet3/chain/gen_topo.py 2:3 1 >topo
  gmm-init-mono topo 13 gmm.mdl tree
  nnet3-am-init gmm.mdl "$1.raw" streamed.mdl
  printf '0 0 %s\n' '1 0' '2 1' '3 0' '4 2' '5 0' '6 3' | cat - <(echo 0) | fstcompile >loop.fst
  for toolkit in command stock; do
    $toolkit online2-wav-nnet3-latgen-faster --mfcc-config=mfcc.conf --frame-subsampling-factor=3 --frames-per-chunk=20 \
      --acoustic-scale=1 --lattice-beam=0.1 streamed.mdl loop.fst ark:data/spk2utt scp:data/wav.scp ark:- |
      lattice-1best ark:- ark:- | nbest-to-linear ark:- ark:/dev/null ark:/dev/null ark:/dev/null ark,t:$toolkit.costs
  done
  expect_between "$(relative_gap command.costs stock.costs)" 0 1e-4
}
