#!/usr/bin/env bash
# PLP, spectrogram and pitch features, LSTMs and statistics pooling give stock
# Kaldi's numbers.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/stock.sh
. "$KALDI_ROOT/tests/stock.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"
link_steps

make_data 16 data
audio=(--sample-frequency=8000 scp:data/wav.scp)
expect_agreement 1e-4 compute-plp-feats --dither=0 "${audio[@]}"
expect_agreement 1e-4 compute-plp-feats --dither=0 --use-energy=false --htk-compat --lpc-order=9 --num-ceps=8 \
  --vtln-warp=1.1 --cepstral-scale=10 "${audio[@]}"
expect_agreement 1e-4 compute-spectrogram-feats --dither=0 --raw-energy=false "${audio[@]}"
expect_agreement 0.02 compute-kaldi-pitch-feats --snip-edges=false --min-f0=70 "${audio[@]}"
expect_agreement 0.02 compute-kaldi-pitch-feats "${audio[@]}"
mv stock.txt pitch.txt
expect_agreement 1e-4 process-kaldi-pitch-feats --delta-pitch-noise-stddev=0 --add-raw-log-pitch --delay=2 ark:pitch.txt
echo --sample-frequency=8000 --dither=0 | tr ' ' '\n' >mfcc.conf
compute-mfcc-feats --config=mfcc.conf scp:data/wav.scp ark:feats.ark
expect_agreement 1e-6 paste-feats --length-tolerance=2 ark:feats.ark ark:pitch.txt

# Stock makes the network, and Cortado's copy of it must be the same to stock.
make_network() {  # NAME LAYER...
  printf '%s\n' 'input name=input dim=13' 'no-op-component name=scaled input=Scale(0.1, input)' "${@:2}" \
    'output-layer name=output dim=6 param-stddev=0.3' >"$1.xconfig"
  steps/nnet3/xconfig_to_configs.py --xconfig-file "$1.xconfig" --config-dir "$1"
  stock nnet3-init "$1/final.config" - | stock nnet3-copy --learning-rate=0.002 - "$1.raw"
  expect_equal "$(nnet3-info "$1.raw" | head -n 4)" "$(stock nnet3-info "$1.raw" | head -n 4)"
  expect_equal "$(nnet3-copy "$1.raw" - | stock nnet3-copy --binary=false - -)" "$(stock nnet3-copy --binary=false "$1.raw" -)"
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

feat-to-len ark:feats.ark ark,t:- |
  awk '{ printf "%s", $1; for (t = 0; t < $2; t++) printf " [ %d 1 ]", (NR + int(t / 9)) % 6; print "" }' |
  nnet3-get-egs --num-pdfs=6 --left-context=20 --right-context=9 --num-frames=30 ark:feats.ark ark:- ark:- |
  nnet3-subset-egs --n=32 ark:- ark:- | nnet3-merge-egs --minibatch-size=16 ark:- ark:egs.ark

make_network lstm 'fast-lstm-layer name=a cell-dim=48 input=Append(-1,0,1) clipping-threshold=0.5 zeroing-threshold=0.3' \
  'fast-lstmp-layer name=b cell-dim=64 recurrent-projection-dim=24 delay=-3 decay-time=20 dropout-proportion=0.0'
expect_agreement 1e-5 nnet3-compute --use-gpu=no --frames-per-chunk=40 --extra-left-context=10 lstm.raw ark:feats.ark
expect_agreement 1e-5 nnet3-compute --use-gpu=no --frame-subsampling-factor=3 --frames-per-chunk=51 lstm.raw ark:feats.ark
expect_same_training lstm 0.002
expect_same_training lstm 0.002 --optimization.min-deriv-time=-4
make_network both 'fast-lstmp-layer name=f cell-dim=48 delay=-1' 'fast-lstmp-layer name=b cell-dim=48 delay=2 input=scaled' \
  'no-op-component name=joined input=Append(f, b)'
expect_agreement 1e-5 nnet3-compute --use-gpu=no --extra-left-context=7 --extra-right-context=5 both.raw ark:feats.ark
expect_same_training both 0.002
make_network stats 'tanh-layer name=a dim=12' 'stats-layer name=pooled config=mean+stddev+count(-18:3:9:9)' \
  'tanh-layer name=b dim=48 input=Append(a, pooled)'
expect_agreement 1e-4 nnet3-compute --use-gpu=no --frames-per-chunk=54 stats.raw ark:feats.ark
expect_same_training stats 0.002
make_network xvector 'tanh-layer name=a dim=12 input=Append(-2,0,2)' 'stats-layer name=pooled config=mean+stddev(0:1:1:10000)'
expect_agreement 1e-4 nnet3-xvector-compute xvector.raw ark:feats.ark
expect_agreement 1e-4 nnet3-xvector-compute --chunk-size=80 --min-chunk-size=25 xvector.raw ark:feats.ark

# Streaming carries the recurrence from chunk to chunk. The graph allows any pdfs.
steps/nnet3/chain/gen_topo.py 2:3 1 >topo
gmm-init-mono topo 13 gmm.mdl tree
nnet3-am-init gmm.mdl lstm.raw lstm.mdl
printf '0 0 %s\n' '1 0' '2 1' '3 0' '4 2' '5 0' '6 3' | cat - <(echo 0) | fstcompile >loop.fst
for toolkit in command stock; do
  $toolkit online2-wav-nnet3-latgen-faster --mfcc-config=mfcc.conf --frame-subsampling-factor=3 --frames-per-chunk=20 \
    --acoustic-scale=1 --lattice-beam=0.1 lstm.mdl loop.fst ark:data/spk2utt scp:data/wav.scp ark:- |
    lattice-1best ark:- ark:- | nbest-to-linear ark:- ark:/dev/null ark:/dev/null ark:/dev/null ark,t:$toolkit.costs
done
expect_between "$(relative_gap command.costs stock.costs)" 0 1e-4
