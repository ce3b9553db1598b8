#!/usr/bin/env bash
# cortado-align times the words of an exported model's language, and marks those of a
# transcript that are unknown or were not said.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

"$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir . >/dev/null
mkdir lang/phones
mv lang/word_boundary.int lang/phones
cp lang/tree exp
echo 1 >lang/phones/silence.csl
echo 3 >exp/frame_subsampling_factor
echo --norm-means=false >exp/cmvn_opts
awk 'NR == 1 { print "<eps> 0\nSIL 1"; next } { print $1 "1_B", 2 * $2; print $1 "2_E", 2 * $2 + 1 }' \
  lang/words.txt >exp/phones.txt
# The lexicon has one word more than the graph.
awk 'NR == 1 { print "<eps> <eps> SIL\nnought nought zero1_B zero2_E"; next }
  { print $1, $1, $1 "1_B", $1 "2_E" }' lang/words.txt >lang/phones/align_lexicon.txt
"$KALDI_ROOT/egs/wsj/s5/steps/online/nnet3/prepare_online_decoding.sh" --graph lang lang exp model
cp -r model older
rm older/graph/phones/align_lexicon.txt

PYTHONDONTWRITEBYTECODE=1 python3 "$KALDI_ROOT/tests/align_cases.py"

read -r key wav <data/test/wav.scp
head -n 1 data/test/text | cut -d ' ' -f 2- >said
cortado-align model "$wav" said >words.ctm
expect_equal "$(awk '{ printf "%s ", $5 }' words.ctm)" "$(cat said)"
expect_equal "$(cut -d ' ' -f 1,2,6 words.ctm | uniq)" "$key 1 1.00"
expect_equal "$(cortado-align older - said <"$wav" | cut -d ' ' -f 2-)" "$(cut -d ' ' -f 2- words.ctm)"
cp "$wav" 'my talk.wav'
expect_equal "$(cortado-align model 'my talk.wav' - --channel=0 <said | cut -d ' ' -f 1 | uniq)" my_talk
expect_error 'touch ran' cortado-align model 'touch ran |' said
[ ! -e ran ] || fail 'a name was run as a command'

echo ' ' >blank
printf 'one\ncaf\xe9\n' >latin
echo 'uno one1 X' >lexicon
expect_error 'no words' cortado-align model "$wav" blank
expect_error 'Line 2 is not UTF-8' cortado-align model "$wav" latin
expect_error 'has the phone X' cortado-align --lexicon=lexicon model "$wav" said
expect_error 'no channel 1' cortado-align --channel=1 model "$wav" said
expect_error --channel cortado-align --channel=left model "$wav" said
expect_error --format cortado-align --format=xml model "$wav" said
expect_error latin cortado-align model latin said
expect_error 'No word of said' cortado-align model empty.wav said >words.ctm
expect_equal "$(cut -d ' ' -f 3,4,6 words.ctm | uniq)" '0.00 0.00 0.00'
rm older/graph/phones/word_boundary.int
expect_error align_lexicon.txt cortado-align older "$wav" said
echo 'ContextDependency 1 0 ToPdf CE 0 EndContextDependency' >model/tree
expect_error "another model's" cortado-align model "$wav" said
rm model/tree
expect_error 'has no tree' cortado-align model "$wav" said
