#!/usr/bin/env bash
# Word alignments and confidence intervals of error rates.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

printf '%s\n' 'a x y z w' 'b p q' 'c r' >said
printf '%s\n' 'a x z w v' 'b p k' 'c' >heard
expect_equal "$(align-text --special-symbol='***' ark:said ark:heard ark,t:-)" \
  $'a x x ; y *** ; z z ; w w ; *** v\nb p p ; q k\nc r ***'
expect_error 'words of b' align-text --special-symbol=p ark:said ark:heard ark:/dev/null

# Of 400 words, each tenth is wrong: the interval is 10 +- 1.96 * 1.5.
seq 400 | awk '{ print $1, "x" }' >said
seq 400 | awk '{ print $1, $1 % 10 ? "x" : "y" }' >heard
compute-wer-bootci ark:said ark:heard ark:said | tr -d , >intervals
read -r _ _ mean _ _ _ _ low high _ <intervals
expect_between "$mean" 9.9 10.1
expect_between "$low" 6.9 7.2
expect_between "$high" 12.8 13.1
expect_equal "$(tail -n 1 intervals)" 'Probability of Set2 improving Set1: 100.00'
