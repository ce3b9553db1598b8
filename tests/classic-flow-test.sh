#!/usr/bin/env bash
# The programs, called as Kaldi's own scripts call them, train recognisers.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"
# shellcheck source=tests/classic-flow.sh
. "$KALDI_ROOT/tests/classic-flow.sh"

classic_flow

# Both spellings of fstproject's flag.
for flag in --project_output --project_output=true --project_type=output; do
  expect_equal "$(printf '0 1 3 4\n1\n' | fstcompile | fstproject $flag | fstprint)" $'0 1 4 4\n1'
done
expect_equal "$(printf '0 1 3 4\n1\n' | fstcompile | fstproject | fstprint)" $'0 1 3 3\n1'

# Parts that do not belong together.
expect_error 'dimension 13' gmm-align-compiled tri/final.mdl ark:tri/fsts scp:data/train/feats.scp ark:/dev/null
expect_error mono/acc gmm-sum-accs sum.acc tri/acc mono/acc
expect_error 'tree that it was made from' compile-train-graphs mono/tree tri/final.mdl $lang/L.fst ark:text.int ark:/dev/null
expect_error chain/nnet.mdl gmm-info chain/nnet.mdl
expect_error 'self-loops already' add-self-loops tri/final.mdl tri/HCLG.fst /dev/null
expect_error 'two outputs' fstdeterminizestar <(printf '0 1 1 1\n0 1 1 2\n1\n' | fstcompile)
expect_error lattice-align-phones chain-get-supervision --lattice-input chain/tree chain/final.mdl ark:train.lat ark:/dev/null
head -n 12 lm.arpa >cut.arpa
expect_error cut.arpa arpa2fst cut.arpa /dev/null
for word in '#0' '<eps>'; do
  printf '%s\n' "\\data\\" 'ngram 1=3' '\1-grams:' '-0.3 </s>' '-99 <s>' "-0.3 $word" "\\end\\" >reserved.arpa
  expect_error "the word $word" arpa2fst --disambig-symbol='#0' reserved.arpa /dev/null
done

# Absurd numbers.
expect_error --delta fstdeterminizestar --delta=-1 <(printf '0 1 1 1\n1\n' | fstcompile)
expect_error 'word id 2000000000' arpa-to-const-arpa --bos-symbol=1 --eos-symbol=2 \
  <(printf '%s\n' "\\data\\" 'ngram 1=3' '\1-grams:' '-1 1' '-1 2' '-1 2000000000' "\\end\\") /dev/null
for flag in --{left,right}-context --left-context-initial --right-context-final; do
  expect_error "$flag must" nnet3-get-egs --num-pdfs=2 "$flag=2000000000" scp:data/train/feats.scp ark:/dev/null ark:/dev/null
done
for flag in --extra-{left,right}-context --extra-left-context-initial --extra-right-context-final; do
  expect_error "$flag must" nnet3-compute --use-gpu=no "$flag=2000000000" chain/nnet.mdl scp:data/train/feats.scp ark:/dev/null
done
expect_error --frame-shift nnet3-chain-copy-egs --frame-shift=2147483647 ark:/dev/null ark:/dev/null
