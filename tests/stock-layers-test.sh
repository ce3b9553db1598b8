#!/usr/bin/env bash
# Attention, LSTMs of single gates, GRUs and the components that act on single columns
# give stock Kaldi's files, summaries, outputs and training.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/stock.sh
. "$KALDI_ROOT/tests/stock.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"
# shellcheck source=tests/stock-networks.sh
. "$KALDI_ROOT/tests/stock-networks.sh"

differences() {  # FILE FILE
  stock nnet3-show-progress "$1" "$2" 2>&1 | sed -n 's/.*Parameter differences per layer are \[ \(.*\) \]/\1/p' | tr ' :' '\n '
}

compare() {  # NAME
  # This gives the network statistics, without which batch normalisation is not defined.
  stock nnet3-train --use-gpu=no "$1.raw" ark:egs.ark first.raw
  stock nnet3-copy --learning-rate=0.0001 first.raw "$1.raw"
  expect_same_text 0.01 <(nnet3-info "$1.raw") <(stock nnet3-info "$1.raw")
  expect_agreement 1e-5 nnet3-compute --use-gpu=no --frames-per-chunk=40 --extra-left-context=10 "$1.raw" ark:feats.ark
  expect_same_training "$1" 0.002
  # Each component's change agrees too.
  expect_between "$(paste <(differences ours.raw stock.raw) <(differences "$1.raw" stock.raw) |
    awk '$2 / $4 >= most { most = $2 / $4 } END { print most }')" 0 0.01
  expect_same_files ours.raw
  expect_same_files stock.raw
}

summaries() { nnet3-info "$2" | grep "^component .*type=.*$1"; }  # TYPE FILE
expect_same_summaries() { expect_same_text 1e-5 <(summaries "$1" ours.raw) <(summaries "$1" stock.raw); }
# Stock gathers these statistics from some minibatches only.
expect_same_averages() {  # TYPE
  summaries "$1" stock.raw | grep count= | cut -d ' ' -f 2 >gathered
  for trained in ours stock; do
    summaries "$1" $trained.raw | grep -Fwf gathered | grep -oE '(deriv-avg=[^]]*mean|entropy|posterior-stats\[0\])=[^ ]*' |
      sed 's/.*=//' | tr , ' ' >$trained.txt
  done
  expect_between "$(relative_gap ours.txt stock.txt)" 0 0.05
}

# These repair themselves in a random half of stock's minibatches.
still='self-repair-scale-nonlinearity=0'
fast="$still gru-nonlinearity-options='self-repair-scale=0'"
sizes='cell-dim=32 recurrent-projection-dim=12 delay=-3'

make_network lstm "lstm-layer name=a cell-dim=32 input=Append(-1,0,1) $still clipping-threshold=0.2 zeroing-threshold=0.1" \
  "lstmp-batchnorm-layer name=b $sizes $still decay-time=20 dropout-proportion=0.0"
compare lstm
expect_same_summaries BackpropTruncation
nnet3-info ours.raw | grep 'name=a.r .* clipped-proportion=0\.[0-9]*, .* zeroed-proportion=0\.' || fail 'no limit acted'

make_network gru "gru-layer name=a cell-dim=32 input=Append(-1,0,1) $still" "norm-opgru-layer name=b $sizes $still" \
  "norm-pgru-layer name=c $sizes $still"
compare gru
make_network fast "fast-gru-layer name=a cell-dim=32 input=Append(-1,0,1) $fast" "fast-norm-opgru-layer name=b $sizes $fast" \
  "fast-pgru-layer name=c $sizes $fast" 'lstmb-layer name=d cell-dim=48 bottleneck-dim=24 orthonormal-constraint=0'
compare fast
expect_same_streaming fast
expect_same_averages GruNonlinearity

heads='num-heads=3 key-dim=5 value-dim=7 num-left-inputs=3 num-right-inputs=2'
make_network attention "attention-tanh-layer name=a $heads output-context=false self-repair-scale=0" \
  "attention-renorm-layer name=b $heads time-stride=3 num-left-inputs-required=1"
compare attention
expect_same_streaming attention
expect_agreement 1e-5 nnet3-compute --use-gpu=no --frame-subsampling-factor=3 attention.raw ark:feats.ark
expect_same_averages RestrictedAttention

make_network columns 'batchnorm-so-layer name=a dim=30 input=Append(-1,0,1)' 'scale-component name=b param-stddev=0.5' \
  'offset-component name=c' 'noconv-so-layer name=d height-in=3 height-out=3 num-filters-out=10' \
  'channel-average-layer name=e dim=15'
compare columns

stock nnet3-init - clipped.raw <<EOF
input-node name=input dim=13
component name=a type=AffineComponent input-dim=19 output-dim=6 param-stddev=0.05
component name=scaled type=PerElementScaleComponent dim=6 param-stddev=0.2
component name=rows type=ClipGradientComponent dim=6 norm-based-clipping=true clipping-threshold=0.5 self-repair-scale=0
component name=elements type=ClipGradientComponent dim=6 clipping-threshold=0.3
component name=logs type=LogSoftmaxComponent dim=6
component-node name=a component=a input=Append(input, IfDefined(Offset(rows, -1)))
component-node name=scaled component=scaled input=a
component-node name=rows component=rows input=scaled
component-node name=elements component=elements input=rows
component-node name=logs component=logs input=elements
output-node name=output input=logs
EOF
compare clipped
expect_same_summaries ClipGradient
