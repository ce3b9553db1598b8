#!/usr/bin/env bash
# The classic flow with half of its programs from stock Kaldi, and then with the
# other half: each toolkit reads what the other writes.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
[ -n "${STOCK_KALDI_BIN:-}" ] || skip 'STOCK_KALDI_BIN does not name stock Kaldi'
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"
# shellcheck source=tests/classic-flow.sh
. "$KALDI_ROOT/tests/classic-flow.sh"

# No program here reads the statistics or the graphs of another one here.
writers=' acc-lda acc-tree-stats compile-questions compile-train-graphs gmm-acc-mllt gmm-acc-stats-ali
  gmm-acc-stats-twofeats gmm-est gmm-global-acc-stats gmm-global-est gmm-global-to-fgmm gmm-init-model
  gmm-post-to-gpost ivector-extractor-acc-stats ivector-extractor-est fstcomposecontext fstdeterminizestar
  fstrmepslocal add-self-loops arpa-to-const-arpa gmm-latgen-faster chain-get-supervision chain-est-phone-lm
  nnet3-chain-normalize-egs nnet3-chain-train2 nnet3-chain-combine lattice-compose linear-to-nbest '

for stock_writes in true false; do
  mkdir -p $stock_writes/bin
  for program in "$CORTADO_BIN"/*; do
    name=${program##*/} is_writer=false
    [[ $writers != *[[:space:]]${name}[[:space:]]* ]] || is_writer=true
    if [ $is_writer = $stock_writes ] && [ -e "$STOCK_KALDI_BIN/$name" ]; then
      ln -s "$STOCK_KALDI_BIN/$name" $stock_writes/bin
    fi
  done
  (
    cd $stock_writes
    export PATH=$PWD/bin:$PATH OPENBLAS_NUM_THREADS=1
    classic_flow
  )
done
