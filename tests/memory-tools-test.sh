#!/usr/bin/env bash
# The trainers' estimate of GPU memory, and the picture of a history.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

cat >config <<'END'
input-node name=input dim=2
component name=wide type=NaturalGradientAffineComponent input-dim=2 output-dim=1024
component name=top type=NaturalGradientAffineComponent input-dim=1024 output-dim=512
component-node name=wide component=wide input=input
component-node name=top component=top input=wide
output-node name=output input=top
END
nnet3-init config 0.raw
awk 'BEGIN { print "a ["; for (t = 0; t < 2048; t++) print t % 3, 1; print "]" }' >feats
awk 'BEGIN { printf "a"; for (t = 0; t < 2048; t++) printf " [ 1 1 ]"; print "" }' |
  nnet3-get-egs --num-pdfs=512 --num-frames=8 ark:feats ark:- ark:egs 2>get-egs.log
# Kaldi's chain2 scripts need the decimals, even of a whole number.
grep 'Average chunk length was 8\.0* frames' get-egs.log
report() {  # MINIBATCH-SIZE OWNER [FLAG]
  nnet3-train --use-gpu=yes --report-memory "${@:3}" 0.raw "ark:nnet3-merge-egs --minibatch-size=$1 ark:egs ark:- |" 1.raw |
    awk -F ' MiB\t' -v owner="$2" '$2 == owner { print $1 }'
}
# Half a million weights; and for each frame, 1,536 values and their derivatives.
# A layer's gradient and its preconditioning add up to a third.
in_floats=--cuda-use-tf32-compute=true
expect_between "$(report 64 parameters $in_floats)" 2.0 2.1
expect_between "$(report 64 activations $in_floats)" 6 10
expect_between "$(report 256 activations $in_floats)" 24 32
# By default the weights have a copy in 16 bits, and the hidden layer's values are stored so.
expect_between "$(report 64 parameters)" 3.0 3.2
expect_between "$(report 256 activations)" 14 22
[ ! -e 1.raw ] || fail 'the report wrote a model'

"$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir chain >/dev/null
nnet3-chain-train --report-memory chain/exp/0.raw chain/lang/den.fst \
  'ark:nnet3-chain-merge-egs --minibatch-size=64 ark:chain/exp/cegs.ark ark:- |' 1.raw >chain.report
for owner in parameters activations 'natural gradient' 'chain denominator'; do grep -q "MiB.$owner\$" chain.report; done
expect_between "$(awk '{ sum += /total/ ? -$1 : $1 } END { print sum }' chain.report)" -0.5 0.5

tr ' ' '\t' >history <<'END'
seconds event address bytes stream owner place live held
0.000 earlier 0x1 1048576 0x8 weights a.cc:1 0 0
0.100 allocate 0x2 4194304 0x8 <scores> a.cc:2 7340032 8388608
0.200 free 0x3 2097152 0x8 weights a.cc:1 5242880 8388608
0.300 fail 0x0 9437184 0x0 lattice a.cc:3 5242880 8388608
END
"$KALDI_ROOT/extras/draw-memory.py" history picture.svg
python3 -c 'import xml.dom.minidom as d; [print(t.firstChild.data) for t in d.parse("picture.svg").getElementsByTagName("text")]' >labels
for label in '7.0 MiB live and 8.0 MiB held' 'weights, 3.0 MiB' '<scores>, 4.0 MiB' 'no room for 9.0 MiB of lattice'; do
  grep -qF "$label" labels || fail "the picture lacks '$label'"
done
expect_error config "$KALDI_ROOT/extras/draw-memory.py" config picture.svg
