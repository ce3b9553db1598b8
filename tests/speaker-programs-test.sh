#!/usr/bin/env bash
# The speaker programs give known answers, and refuse bad input by name.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

printf '%s\n' '1 target' '3 target' '4 target' '5 target' '2 nontarget' '0 nontarget' '0 nontarget' '-1 nontarget' >scores
expect_equal "$(compute-eer scores)" 25
expect_error 'no nontarget' compute-eer 'head -4 scores |'
expect_error 'Line 2' compute-eer - <<<$'1 target\nnan nontarget'

echo 'u [ 9 1
  0 2
  9 3 ]' >feats
compute-vad --vad-energy-threshold=1 ark:feats ark,t:vad
expect_equal "$(select-voiced-frames ark:feats ark:vad ark,t:-)" $'u [\n9 1\n9 3 ]'
expect_error 'Utterance u' select-voiced-frames ark:feats 'ark:echo u [ 1 0.5 1 ] |' ark:out
expect_error --vad-proportion-threshold compute-vad --vad-proportion-threshold=2 ark:feats ark:out
expect_error 'The speaker is 2' nnet3-xvector-get-egs --num-pdfs=2 - ark:feats ark:out <<<'u 0 0 0 2 2'
expect_error 'The archive is 1' nnet3-xvector-get-egs --num-pdfs=2 - ark:feats ark:out <<<'u 1 0 0 2 0'

printf '%s\n' 'a1 [ 1 0 ]' 'a2 [ 2 1 ]' 'a3 [ 1 2 ]' 'b1 [ -5 1 ]' 'b2 [ -6 3 ]' 'b3 [ -4 3 ]' >vectors
printf '%s\n' 'a a1 a2 a3' 'b b1 b2 b3' >spk2utt
ivector-compute-plda ark:spk2utt ark:vectors plda
echo r a1 b1 a2 b2 a3 b3 >reco2utt
ivector-plda-scoring-dense plda ark:reco2utt ark:vectors ark:dense
expect_equal "$(agglomerative-cluster ark:dense ark:reco2utt ark,t:- | sort | awk '{ print $2 }' | uniq -c | cut -c 1-7)" $'3\n3'
expect_error 'Recording r' agglomerative-cluster ark:dense 'ark:echo r a1 b1 |' ark:out
expect_error 'at least 1' agglomerative-cluster --reco2num-spk-rspecifier='ark:echo r 0 |' ark:dense ark:reco2utt ark:out
expect_error c1 ivector-plda-scoring-dense plda 'ark:echo r a1 c1 |' ark:vectors ark:out
expect_error 'more than one vector' ivector-compute-plda 'ark:printf "a a1\nb b1\nc b2\n" |' ark:vectors out
expect_error 'too few' ivector-compute-plda 'ark:echo a a1 a2 |' ark:vectors out
expect_error --dim ivector-compute-lda ark:vectors 'ark:printf "a1 a\na2 a\nb1 b\n" |' out
for vector in 'c1 [ 1 2 3 ]' 'c1 [ 1 nan ]'; do
  cat vectors - <<<"$vector" >faulty
  expect_error c1 ivector-mean ark:faulty out
  expect_error c1 ivector-adapt-plda plda ark:faulty out
  expect_error c1 ivector-plda-scoring plda ark:vectors ark:faulty - out <<<'a1 a2'
  expect_error c1 ivector-compute-dot-products - ark:vectors ark:faulty out <<<'a1 c1'
done
# A faulty list of trials leaves the earlier scores.
ivector-plda-scoring plda ark:vectors ark:vectors - kept <<<$'a1 a2\na1 absent'
expect_error 'Line 1' ivector-plda-scoring plda ark:vectors ark:vectors - kept <<<'a1 a2 target'
expect_equal "$(cut -d ' ' -f 1,2 kept)" 'a1 a2'
