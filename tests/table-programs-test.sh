#!/usr/bin/env bash
# The programs that copy, add and score plain tables.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

printf 'a [ 1 2\n 3 4 ]\nb [ 5 6 ]\n' >matrices
copy-matrix ark:matrices ark,scp:m.ark,m.scp
expect_equal "$(copy-matrix --binary=false --scale=2 --apply-power=2 'm.ark:2[1:1]' -)" $'[\n36 64 ]'
expect_equal "$(echo '[ 7 7 ]' | copy-matrix --binary=false --apply-softmax-per-row - -)" $'[\n0.5 0.5 ]'
expect_equal "$(echo '[ 1 0 ]' | copy-matrix --binary=false --apply-log - -)" $'[\n0 -46.0517 ]'
expect_error 'two tables' copy-matrix scp:m.scp single
expect_error /dev/full copy-matrix scp:m.scp ark:/dev/full
head -c 40 m.ark >cut.ark
expect_error 'entry b of cut.ark' copy-matrix ark:cut.ark ark:/dev/null

matrix-sum-rows scp:m.scp ark:sums
expect_equal "$(copy-vector --change-dim=3 ark:sums ark,t:-)" $'a [ 4 6 0 ]\nb [ 5 6 0 ]'
expect_equal "$(vector-sum ark:sums ark:sums ark,t:-)" $'a [ 8 12 ]\nb [ 10 12 ]'
expect_equal "$(vector-sum --binary=false --average ark:sums -)" '[ 4.5 6 ]'
expect_equal "$(vector-sum --binary=false sums:2 'echo [ 1 1 1 ] |' -)" '[ 5 7 1 ]'

printf 'a 1 1 3\nb 0\n' | copy-int-vector ark:- ark:ali
expect_equal "$(copy-int-vector ark:ali ark,t:-)" $'a 1 1 3\nb 0'
expect_equal "$(echo '[ 1 2 ]' | copy-int-vector - - | copy-int-vector --binary=false - -)" '[ 1 2 ]'
expect_equal "$(analyze-counts --counts-dim=5 ark:ali -)" '[ 1.5 2.5 0.5 1.5 0.5 ]'
expect_equal "$(analyze-counts --utt-weights='ark:echo a 2 |' \
  --frame-weights='ark:echo a [ 1 2 4 ] |' ark:ali -)" '[ 0.5 6.5 0.5 8.5 ]'
expect_error 'label -1' analyze-counts 'ark:echo a -1 |' counts

printf 'a one two three\nb four\nc five\n' >reference
printf 'b four\na one too three more\n' >hypothesis
expect_equal "$(compute-wer --mode=present ark:reference ark:hypothesis)" \
  '%WER 50.00 [ 2 / 4, 1 ins, 0 del, 1 sub ] [PARTIAL]
   %SER 50.00 [ 1 / 2 ]
   Scored 2 sentences, 1 not present in hyp.'
expect_equal "$(compute-wer --mode=all ark:reference ark:hypothesis | sed -n 1p)" \
  '%WER 60.00 [ 3 / 5, 1 ins, 1 del, 1 sub ] [PARTIAL]'
expect_error 'no hypothesis for c' compute-wer ark:reference ark:hypothesis
expect_error 'nothing to score' compute-wer --mode=present ark:reference ark:/dev/null
