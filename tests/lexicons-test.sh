#!/usr/bin/env bash
# Lexicons and language models as they are published, through the scripts.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"
link_steps

prepare() {  # LINE...
  printf '%b\n' "$@" >lexicon
  prepare_dict.sh lexicon dict
}
entries() { grep -v '^<UNK>' "dict/$1"; }

prepare ';;; a remark' '# another remark' 'cat  K AE1 T # the animal' 'cat(2) K AE1 #rare' '#tag T AE1 K' '# K T'
expect_equal "$(entries lexicon.txt)" $'# K T\n#tag T AE1 K\ncat K AE1\ncat K AE1 T'
[ ! -e dict/lexiconp.txt ] || fail 'a plain lexicon got probabilities'
prepare 'deux d 2' 'oeuf 9 f' 'eux 2' '1 9 n'  # SAMPA has digits for phones.
expect_equal "$(xargs <dict/nonsilence_phones.txt)" '2 9 d f n'
prepare 'a 1 x' 'b 1 y'
expect_equal "$(entries lexicon.txt)" $'a x\nb y'
prepare 'a 1 x' 'a 0.25 y' 'b 1e-2 9 x'
expect_equal "$(entries lexiconp.txt)" $'a 1.0 x\na 0.25 y\nb 0.01 9 x'
prepare_lang.sh --sil-prob 0 --position-dependent-phones false dict '<UNK>' scratch lang
expect_between "$(fstprint --isymbols=lang/phones.txt lang/L.fst | awk '$3 == "y" { print $5 }')" 1.386 1.387
echo '2 b 9 x' >counts
dict_dir_add_pronprobs.sh dict counts counted
expect_equal "$(grep '^a' counted/lexiconp.txt)" $'a 1 x\na 0.25 y'
echo 'c x y' >>dict/lexicon.txt
expect_script_error 'differ for c' prepare_lang.sh dict '<UNK>' scratch lang

prepare 'a\t0.5\t0.1\t1.5\t0.9\tx y' 'b\t1\t0.3\t2\t1\ty' 'c\tx' 'd\t1.0\t0.0\t0.0\t0.0\ty y'
expect_equal "$(entries lexiconp_silprob.txt)" \
  $'a 0.5 0.1 1.5 0.9 x y\nb 1.0 0.3 2.0 1.0 y\nc 1.0 0.2 1 1 x\nd 1.0 0.2 1 1 y y'
expect_script_error 'decimal comma' prepare 'a 0,5 x'
expect_script_error 'at most 1' prepare 'a 1.5 x'
expect_script_error "'a' in lexicon needs phones" prepare 'a 0.5 0.2 x'
expect_script_error "'new york'" prepare 'a\tx' 'b\ty' 'new york\tx y'
prepare_lang.sh dict '<UNK>' scratch lang

model() {  # WORD...
  printf '%s\n' "\\data\\" "ngram 1=$(($# + 2))" '\1-grams:' '-99 <s>' '-1 </s>' "${@/#/-1 }" "\\end\\"
}
model a b >plain.arpa
{ printf '%s\n' 'Each section starts so:' '\1-grams:' 'score word' && model a b && echo '-1 c'; } >noted.arpa
expect_equal "$(map_arpa_lm.pl lang/words.txt noted.arpa)" "$(map_arpa_lm.pl lang/words.txt plain.arpa)"
expect_equal "$(map_arpa_lm.pl lang/words.txt noted.arpa | grep '^ngram')" 'ngram 1=4'
model a '#0' >reserved.arpa
expect_script_error "'#0' has a reserved symbol" map_arpa_lm.pl lang/words.txt reserved.arpa
model A B '<UNK>' | gzip >upper.arpa.gz
expect_script_error 'no words of upper.arpa.gz' format_lm.sh lang upper.arpa.gz lang_upper
[ ! -e lang_upper ] || fail 'a refused model left a lang directory'

mkdir mono
gmm-init-mono --shared-phones=lang/phones/sets.int lang/topo 3 mono/final.mdl mono/tree
format_lm.sh lang noted.arpa lang_test
mkgraph.sh lang_test mono graph
fstcompile </dev/null >lang_test/G.fst
expect_script_error 'G.fst has no words' mkgraph.sh lang_test mono empty
echo '0 1 2 2' | fstcompile >lang_test/G.fst
expect_script_error 'G.fst has no sentence' mkgraph.sh lang_test mono empty
[ ! -e empty/HCLG.fst ] || fail 'an empty graph was written'

printf '%s\n' '<eps> 0' 'noise 1' 'noise 2' >symbols
expect_equal "$(echo 2 1 | int2sym.pl symbols)" 'noise noise'
echo 'other 2' >>symbols
expect_script_error 'line of other' int2sym.pl symbols /dev/null

# A trained model's numbers survive another order of the phones, and more homophones.
prepare 'a x y' 'b y'
prepare_lang.sh dict '<UNK>' scratch trained
prepare 'a x y' 'b y' 'c y' 'd y'
printf '%s\n' y x >dict/nonsilence_phones.txt
prepare_lang.sh --phone-symbol-table trained/phones.txt dict '<UNK>' scratch extended
expect_equal "$(head -n "$(wc -l <trained/phones.txt)" extended/phones.txt)" "$(cat trained/phones.txt)"
expect_same_file {trained,extended}/phones/nonsilence.csl
expect_equal "$(gmm-init-mono extended/topo 3 - /dev/null | gmm-info -)" "$(gmm-init-mono trained/topo 3 - /dev/null | gmm-info -)"
prepare 'a x z'
expect_script_error 'phone z_B' prepare_lang.sh --phone-symbol-table trained/phones.txt dict '<UNK>' scratch extended
