#!/usr/bin/env bash
# PLP, spectrogram and pitch features, LSTMs and statistics pooling give stock
# Kaldi's numbers.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/stock.sh
. "$KALDI_ROOT/tests/stock.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"
# shellcheck source=tests/stock-networks.sh
. "$KALDI_ROOT/tests/stock-networks.sh"

audio=(--sample-frequency=8000 scp:data/wav.scp)
expect_agreement 1e-4 compute-plp-feats --dither=0 "${audio[@]}"
expect_agreement 1e-4 compute-plp-feats --dither=0 --use-energy=false --htk-compat --lpc-order=9 --num-ceps=8 \
  --vtln-warp=1.1 --cepstral-scale=10 "${audio[@]}"
expect_agreement 1e-4 compute-spectrogram-feats --dither=0 --raw-energy=false "${audio[@]}"
expect_agreement 0.02 compute-kaldi-pitch-feats --snip-edges=false --min-f0=70 "${audio[@]}"
expect_agreement 0.02 compute-kaldi-pitch-feats "${audio[@]}"
mv stock.txt pitch.txt
expect_agreement 1e-4 process-kaldi-pitch-feats --delta-pitch-noise-stddev=0 --add-raw-log-pitch --delay=2 ark:pitch.txt
expect_agreement 1e-6 paste-feats --length-tolerance=2 ark:feats.ark ark:pitch.txt

make_network lstm 'fast-lstm-layer name=a cell-dim=48 input=Append(-1,0,1) clipping-threshold=0.5 zeroing-threshold=0.3' \
  'fast-lstmp-layer name=b cell-dim=64 recurrent-projection-dim=24 delay=-3 decay-time=20 dropout-proportion=0.0'
expect_agreement 1e-5 nnet3-compute --use-gpu=no --frames-per-chunk=40 --extra-left-context=10 lstm.raw ark:feats.ark
expect_agreement 1e-5 nnet3-compute --use-gpu=no --frame-subsampling-factor=3 --frames-per-chunk=51 lstm.raw ark:feats.ark
expect_same_training lstm 0.002
expect_same_training lstm 0.002 --optimization.min-deriv-time=-4
expect_same_streaming lstm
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
