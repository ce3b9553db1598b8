#!/usr/bin/env bash
# What cannot work stops egs/custom before its first stage, in the words of the user's command.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"

make_data 8 corpus
print_lexicon >lexicon

expect_refusal() {  # TEXT ARGUMENT...
  expect_script_error "$1" "$KALDI_ROOT/egs/custom/s5/run.sh" --dir work "${@:2}"
  [ ! -e work/stages.tsv ] || fail "a stage began before the error about $1"
}

expect_refusal absent.txt corpus absent.txt
expect_refusal absent.arpa --lm absent.arpa corpus lexicon
for option in use-gpu epochs nj seed stage sample-rate chain-jobs cmd; do
  expect_refusal "--$option" "--$option" many corpus lexicon
done
expect_refusal memory=8G --cmd 'slurm.pl --memory 8G' corpus lexicon
expect_refusal --oov --oov '<s>' corpus lexicon
expect_refusal 'too few for --chain-jobs 4' --chain-jobs 4 corpus lexicon
printf '%s\n' "\\data\\" 'ngram 1=3' '\1-grams:' '-1 <s>' '-1 </s>' '-1 ONE' "\\end\\" >upper.arpa
expect_refusal 'upper.arpa, which has such as ONE' --lm upper.arpa corpus lexicon
tr '[:lower:]' '[:upper:]' <lexicon >upper.txt
expect_refusal upper.txt corpus upper.txt

# The corpus is changed by a command, and refused both to train and to test on.
expect_bad_data() {  # TEXT COMMAND
  rm -rf bad
  cp -r corpus bad
  (cd bad && eval "$2")
  expect_refusal "$1" bad lexicon
  expect_refusal "$1" --test bad corpus lexicon
}
expect_bad_data bad/text 'rm text'
expect_bad_data 'bad/text are empty' "sed -i 's/ .*//' text"
expect_bad_data '<s> for corpus-0001' "sed -i '2s/ / <s> /' text"
expect_bad_data 'line of corpus-0002' "sed -i '3s/$/.absent/' wav.scp"
expect_bad_data bad/spk2warp 'echo speaker0 0.9 >spk2warp'
expect_bad_data 'corpus-0000 corpus-0000 1 0.5' "awk '{ print \$1, \$1, 1, 0.5 }' text >segments"
