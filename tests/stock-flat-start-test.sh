#!/usr/bin/env bash
# Flat-start chain training has stock Kaldi's trees, objective and updates.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/stock.sh
. "$KALDI_ROOT/tests/stock.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"
link_steps

print_lexicon >lexicon.txt
utils/prepare_dict.sh lexicon.txt dict
utils/prepare_lang.sh dict '<UNK>' scratch lang
silence=$(<lang/phones/silence.csl)
steps/nnet3/chain/gen_topo.py "$(<lang/phones/nonsilence.csl)" "$silence" >topo

expect_same_tree() {  # FLAG...
  gmm-init-biphone "$@" topo 2 0.mdl tree
  stock gmm-init-biphone "$@" topo 2 stock.mdl stock.tree
  expect_same_file tree stock.tree
  expect_same_file <(copy-transition-model 0.mdl -) <(copy-transition-model stock.mdl -)
}
awk '{ first[NR] = $1; print $1, 7 * NR } END { for (a in first) for (b in first) print first[a], first[b], a * b }' \
  lang/phones/sets.int >counts
sets=--shared-phones=lang/phones/sets.int
expect_same_tree
expect_same_tree $sets --phone-counts=counts --min-biphone-count=20 --min-monophone-count=28
expect_same_tree $sets --ci-phones="$silence"
expect_error 'starts with 999' gmm-init-biphone --phone-counts='echo 999 1 |' topo 2 bad.mdl bad.tree
expect_error 'in no set' gmm-init-biphone --shared-phones='echo 1 |' topo 2 bad.mdl bad.tree

# Lengths are exact, a little short and a little long. The last transcript does not fit, and one has no features.
words=('one two' 'three' 'nine zero four' 'six six' 'eight' 'five' "$(echo one{,,,,,,,,,,})")
lengths=(45 45 43 62 60 0 45)
for i in "${!words[@]}"; do
  echo "u$i ${words[i]}" >>text
  awk -v key="u$i" -v n="${lengths[i]}" 'BEGIN { if (!n) exit; srand(n + substr(key, 2)); print key, "["
    while (n--) print rand(), rand(), rand(); print "]" }' >>feats.ark
done
utils/sym2int.pl -f 2- lang/words.txt text >text.int
compile-train-graphs --read-disambig-syms=lang/phones/disambig.int tree 0.mdl lang/L.fst ark:text.int ark:graphs
align-equal-compiled ark:graphs ark:feats.ark ark:- | ali-to-phones 0.mdl ark:- ark:- |
  chain-est-phone-lm --ngram-order=2 --no-prune-ngram-order=1 ark:- lm.fst
chain-make-den-fst tree 0.mdl lm.fst den.fst normalization.fst
nnet3-init - 0.raw <<EOF
input-node name=input dim=3
component name=a type=AffineComponent input-dim=9 output-dim=$(tree-info tree | awk '/num-pdfs/ { print $2 }')
component-node name=a component=a input=Append(Offset(input, -2), input, Offset(input, 1))
output-node name=output input=a
EOF

flags=(--left-context=4 --left-context-initial=2 --right-context=1 '--num-frames=44,60' --frame-subsampling-factor=3 --compress=false)
for side in ours stock; do
  $side nnet3-chain-e2e-get-egs "${flags[@]}" ark:feats.ark ark:graphs 0.mdl ark:- |
    $side nnet3-chain-normalize-egs normalization.fst ark:- ark,scp:$side.ark,$side.scp
  expect_equal "$(cut -d' ' -f1 $side.scp | xargs)" 'u0 u1 u2 u3 u4'
done
nnet3-chain-e2e-get-egs "${flags[@]}" normalization.fst ark:feats.ark ark:graphs 0.mdl ark:direct.ark
expect_same_file direct.ark ours.ark
expect_error 'It has 62 frames' nnet3-chain-e2e-get-egs --num-frames=45 ark:feats.ark ark:graphs 0.mdl ark:bad.ark

# Each toolkit merges and trains on the examples of each.
nnet3-compute --use-gpu=no 0.raw ark:feats.ark ark:before.ark
for pair in {stock,ours}-{stock,ours}; do
  "${pair%-*}" nnet3-chain-merge-egs --minibatch-size=48=3/63=2 "ark:${pair#*-}.ark" ark:merged.ark
  "${pair%-*}" nnet3-chain-compute-prob 0.raw den.fst ark:merged.ark 2>&1 | sed -n 's/.*Overall log-probability//p' >"$pair.objective"
  "${pair%-*}" nnet3-chain-train --use-gpu=no 0.raw den.fst ark:merged.ark 1.raw
  nnet3-compute --use-gpu=no 1.raw ark:feats.ark ark:- | matrix-sum --scale2=-1 ark:- ark:before.ark "ark,t:$pair.change"
  expect_between "$(relative_gap "$pair.objective" stock-stock.objective)" 0 1e-6
  expect_between "$(relative_gap "$pair.change" stock-stock.change)" 0 1e-4
done

posteriors=(nnet3-chain-compute-post --use-gpu=no --frame-subsampling-factor=3)
expect_agreement 1e-4 "${posteriors[@]}" 1.raw den.fst ark:feats.ark
sed -n '1s/.*/[/p; 2,4p' ours.txt | sed '$s/$/ ]/' >transform
expect_agreement 1e-4 "${posteriors[@]}" --transform-mat=transform --acoustic-scale=2 --leaky-hmm-coefficient=0.01 1.raw den.fst ark:feats.ark
