#!/usr/bin/env bash
# The programs around frame-level training give stock Kaldi's numbers, and name bad input.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/stock.sh
. "$KALDI_ROOT/tests/stock.sh"

# The command's last argument is a text file, of which FILTER's part must agree.
expect_same_object() {  # TOLERANCE FILTER COMMAND...
  "$3" --binary=false "${@:4}" ours.out
  stock "$3" --binary=false "${@:4}" stock.out
  for side in ours stock; do sed -n "$2" $side.out >$side.txt; done
  expect_between "$(relative_gap ours.txt stock.txt)" 0 "$1"
}

# Three phones have two transition ids each. Stock's post-to-tacc --per-pdf loses the last id, so that never occurs.
echo '<Topology> <TopologyEntry> <ForPhones> 1 2 3 </ForPhones> <State> 0 <PdfClass> 0 <Transition> 0 0.5
  <Transition> 1 0.5 </State> <State> 1 </State> </TopologyEntry> </Topology>' >topo
awk 'BEGIN { srand(1); for (u = 1; u <= 8; u++) {
  print "u" u, "["; ids = ""
  for (t = 0; t < 40; t++) { id = 1 + int(5 * rand()); print id + rand(), rand(), id % 2 - rand(); ids = ids " " id }
  print "]"; print "u" u ids >"ali.ark" } }' >feats.ark
gmm-init-mono --train-feats=ark:feats.ark --perturb-factor=0.5 topo 3 gmm.mdl tree
awk '{ printf "%s", $1; for (t = 2; t <= NF; t++) printf " [ %d 0.7 %d 0.2 ]", $t, $t % 5 + 1; print "" }' ali.ark >post.ark

expect_agreement 1e-6 post-to-weights ark:post.ark
awk 'NR > 1 { printf "%s [", $1; for (t = 2; t <= NF + (NR == 2 ? 5 : 1); t++) printf " %g", t % 4 / 2; print " ]" }' ali.ark >weights.ark
expect_agreement 1e-6 weight-post ark:post.ark ark:weights.ark
expect_equal "$(echo 'a [ 1 1 ] [ 2 1 ]' | weight-post ark:- 'ark:echo a [ 0.5 ] |' ark,t:-)" 'a [ 1 0.5 ] [ ]'
expect_same_object 1e-6 p post-to-tacc gmm.mdl ark:post.ark
expect_same_object 1e-6 p post-to-tacc --per-pdf gmm.mdl ark:post.ark
expect_equal "$(echo 'a [ 6 2 ]' | post-to-tacc --per-pdf --binary=false gmm.mdl ark:- -)" '[ 0 0 2 ]'
expect_error 'Utterance a' post-to-tacc gmm.mdl 'ark:echo a [ 7 1 ] |' counts
# Counting pronunciations needs the silence after a word to stay on its own arc.
printf 'a\n0 1 7 0,0,2_1_4\n1 2 0 0,0,6_5\n2\n\n' >aligned.ark
expect_equal "$(lattice-to-phone-lattice --replace-words=false gmm.mdl ark:aligned.ark ark,t:-)" \
  "$(stock lattice-to-phone-lattice --replace-words=false gmm.mdl ark:aligned.ark ark,t:-)"
for flags in mvwt m; do expect_same_object 1e-5 p gmm-acc-stats --update-flags=$flags gmm.mdl ark:feats.ark ark:post.ark; done

cat >nnet.config <<EOF
input-node name=input dim=3
component name=a type=NaturalGradientAffineComponent input-dim=9 output-dim=30
component-node name=a component=a input=Append(Offset(input, -1), input, Offset(input, 1))
component name=norm type=BatchNormComponent dim=30
component-node name=norm component=norm input=a
component name=b type=AffineComponent input-dim=30 output-dim=3
component-node name=b component=b input=norm
component name=softmax type=LogSoftmaxComponent dim=3
component-node name=softmax component=softmax input=b
output-node name=output input=softmax
output-node name=hidden input=a objective=quadratic
EOF
for n in 1 2 3 4; do nnet3-init --srand=$n nnet.config $n.raw; done
nnet3-am-init gmm.mdl 1.raw 1.mdl
estimates='/<LogProbs>/,/<\/LogProbs>/p; s/.*<Priors>//p'
expect_same_object 1e-5 "$estimates" nnet3-am-train-transitions 1.mdl ark:ali.ark
expect_same_object 1e-5 "$estimates" nnet3-am-train-transitions --prior-floor=0.3 --transition-floor=0.2 1.mdl ark:ali.ark
expect_same_object 1e-5 "$estimates" nnet3-am-train-transitions --set-priors=false --transition-min-count=100 1.mdl ark:ali.ark
expect_same_object 1e-6 "$estimates" nnet3-am-adjust-priors 1.mdl 'echo [ 5 1 2 ] |'
nnet3-am-adjust-priors 1.mdl 'echo [ 5 0 2 ] |' - | nnet3-am-info - | grep -x 'prior-min: 1e-15'
expect_error '2 priors for 3 outputs' nnet3-am-adjust-priors 1.mdl 'echo [ 5 1 ] |' 2.mdl
expect_error negative nnet3-am-adjust-priors 1.mdl 'echo [ 5 -1 2 ] |' 2.mdl
expect_error 'no frames' nnet3-am-train-transitions 1.mdl ark:/dev/null 2.mdl

post-to-pdf-post gmm.mdl ark:post.ark ark:pdf_post.ark
nnet3-get-egs --num-pdfs=3 --left-context=1 --right-context=1 --num-frames=8 ark:feats.ark ark:pdf_post.ark ark:- |
  nnet3-merge-egs --minibatch-size=1:16 ark:- ark:egs.ark
expect_agreement 1e-5 nnet3-compute-from-egs --use-gpu=no --apply-exp 1.raw ark:egs.ark
expect_error "no targets for the node 'hidden'" nnet3-compute-from-egs --use-gpu=no --output-name=hidden 1.raw ark:egs.ark ark:out.ark

# The numbers of the result include the statistics of batch normalisation.
parameters='/<LinearParams>/,/<BiasParams>/{/<ComponentName>/!p}; /<StatsMean>/s/.*<Count>//p; /<StatsVar>/p'
for flag in --max-objective-evaluations={30,2}; do
  expect_same_object 1e-4 "$parameters" nnet3-combine --use-gpu=no "$flag" {1,2,3,4}.raw ark:egs.ark 2>log
  expect_equal "$(grep -o 'Combining [2-4] nnets' log | uniq -c | awk '{ print $1 }')" 2
done
# Frozen statistics stay.
nnet3-copy --prepare-for-test ours.out frozen.raw
nnet3-combine --use-gpu=no frozen.raw 'ark:nnet3-subset-egs --n=1 ark:egs.ark ark:- |' same.raw
expect_equal "$(nnet3-info same.raw)" "$(nnet3-info frozen.raw)"

tables=(input=ark:feats.ark 'output=ark:sed 3d pdf_post.txt | post-to-smat --dim=3 ark:- ark:- |')
copy-post ark:pdf_post.ark ark,t:pdf_post.txt
nnet3-get-egs-simple "${tables[@]}" ark:ours.ark
stock nnet3-get-egs-simple "${tables[@]}" ark:stock.ark
expect_same_file ours.ark stock.ark
expect_error "node's name" nnet3-get-egs-simple ark:feats.ark ark:ours.ark

for side in ours stock; do
  $side nnet3-get-egs-dense-targets --num-targets=3 --left-context=1 --num-frames=8 --frame-subsampling-factor=2 --compress=false \
    ark:feats.ark 'ark:subsample-feats --n=2 ark:feats.ark ark:- |' ark:$side.ark
done
expect_same_file ours.ark stock.ark
expect_error 'dimension 3, but --num-targets' nnet3-get-egs-dense-targets --num-targets=2 ark:feats.ark ark:feats.ark ark:ours.ark
