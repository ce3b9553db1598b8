#!/usr/bin/env bash
# Lookahead graphs give the static graph's words and costs, in our decoder and in Kaldi's.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"
link_steps

"$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir . --test-utterances 8 >/dev/null
compute-mfcc-feats --config=conf/mfcc.conf scp:data/test/wav.scp ark:feats.ark

# The model's phones, with a homophone, a word for the unknown and one that no grammar has.
mkdir dict model
cp exp/final.mdl lang/tree model
echo sil | tee dict/optional_silence.txt >dict/silence_phones.txt
seq -f p%02g 2 21 >dict/nonsilence_phones.txt
: >dict/extra_questions.txt
{
  awk '$2 { printf "%s p%02d p%02d\n", $1, 2 * $2, 2 * $2 + 1 }' lang/words.txt
  printf '%s\n' 'too p06 p07' '<unk> sil' 'unheard p02 p21'
} >dict/lexicon.txt
prepare_lang.sh --position-dependent-phones false dict '<unk>' scratch words

# As pruning leaves a model: some n-grams end in two words that are no bigram.
mkdir text
cp data/test/text text
train_lm.sh --order 4 text words whole.arpa
awk '/-grams:/ { order++ } order == 2 && NF > 2 && NR % 2 { cut[$2, $3] } !/unheard/ && !(($2, $3) in cut)' \
  whole.arpa | gzip >lm.arpa.gz
format_lm.sh words lm.arpa.gz lang_test
mkgraph.sh --self-loop-scale 1.0 lang_test model static
mkgraph_lookahead.sh --self-loop-scale 1.0 --compose-graph lang_test model const
mkgraph_lookahead.sh --self-loop-scale 1.0 --compose-graph words model lm.arpa.gz ngram

flags=(--acoustic-scale=1.0 --frame-subsampling-factor=3)
decode() {  # PROGRAM GRAPH-DIR FILE... - writes GRAPH-DIR/{heard,costs}
  local files=("${@:3}")
  "$1" "${flags[@]}" model/final.mdl "${files[@]/#/$2/}" ark:feats.ark ark:lat.ark ark,t:best
  int2sym.pl -f 2- "$2/words.txt" best >"$2/heard"
  lattice-to-nbest ark:lat.ark ark:- | nbest-to-linear ark:- ark:/dev/null ark:/dev/null ark,t:"$2/costs"
}
expect_like() {  # GRAPH-DIR OTHER
  expect_same_file "$1/heard" "$2/heard"
  expect_between "$(paste "$1/costs" "$2/costs" | awk '{ sum += ($2 - $4) ^ 2 } END { print sum }')" 0 0.01
}
parts=(HCLr.fst Gr.fst disambig_tid.int)
decode nnet3-latgen-faster static HCLG.fst
expect_same_file static/heard data/test/text
for graph in const ngram; do
  decode nnet3-latgen-faster-lookahead $graph "${parts[@]}"
  expect_like $graph static
  decode nnet3-latgen-faster $graph HCLG.fst
  expect_like $graph static
  expect_equal "$(int2sym.pl -f 1-2 $graph/words.txt $graph/phones/align_lexicon.int | cut -d ' ' -f 1,2)" \
    "$(cut -d ' ' -f 1,2 words/phones/align_lexicon.txt)"
  if [ -n "${STOCK_KALDI_BIN:-}" ]; then
    LD_LIBRARY_PATH=$STOCK_KALDI_BIN/../lib/fst decode "$STOCK_KALDI_BIN/nnet3-latgen-faster-lookahead" $graph "${parts[@]}"
    expect_like $graph static
  fi
done

lookahead=(nnet3-latgen-faster-lookahead "${flags[@]}" model/final.mdl)
"${lookahead[@]}" "${parts[@]/#/ngram/}" ark:feats.ark ark:one.ark
"${lookahead[0]}" --num-threads=3 "${lookahead[@]:1}" "${parts[@]/#/ngram/}" ark:feats.ark ark:three.ark
expect_same_file one.ark three.ark

says_unknown() { fstprint --osymbols="$1/words.txt" "$1/HCLG.fst" | awk '$4 == "<unk>" { n++ } END { print (n > 0) }'; }
expect_equal "$(says_unknown const) $(says_unknown ngram)" '1 1'
mkgraph_lookahead.sh --remove-oov --compose-graph lang_test model const
mkgraph_lookahead.sh --compose-graph --remove-oov words model lm.arpa.gz ngram
expect_equal "$(says_unknown const) $(says_unknown ngram)" '0 0'

rest=(ngram/disambig_tid.int ark:feats.ark ark:/dev/null)
head -c -20 ngram/Gr.fst >short.fst
expect_error short.fst "${lookahead[@]}" ngram/HCLr.fst short.fst "${rest[@]}"
expect_error "'olabel_lookahead' is needed" "${lookahead[@]}" static/HCLG.fst ngram/Gr.fst "${rest[@]}"
expect_error disambig_tid.int "${lookahead[@]}" ngram/HCLr.fst ngram/Gr.fst /dev/null "${rest[@]:1}"
expect_error nnet3-latgen-faster-lookahead nnet3-latgen-faster model/final.mdl ngram/HCLr.fst "${rest[@]:1}"
expect_script_error 'would prefer static/HCLG.fst' mkgraph_lookahead.sh lang_test model static
expect_script_error 'G.fst does not exist' mkgraph_lookahead.sh words model other
expect_script_error words.txt mkgraph_lookahead.sh words model lm.arpa.gz words
