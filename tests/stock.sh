# shellcheck shell=bash
# What the drivers that compare with stock Kaldi share. Source it after lib.sh.
[ -n "${STOCK_KALDI_BIN:-}" ] || skip 'STOCK_KALDI_BIN does not name stock Kaldi'
export OPENBLAS_NUM_THREADS=1
stock() { "$STOCK_KALDI_BIN/$1" "${@:2}"; }
ours() { "$@"; }

numbers() { tr -s ' []' '\n' | grep -E '^-?[0-9][0-9.e+-]*$'; }

# Prints the root mean square of the differences, relative to that of the second file.
relative_gap() {  # FILE FILE
  paste <(numbers <"$1") <(numbers <"$2") |
    awk 'NF != 2 { uneven = 1 } { gap += ($1 - $2) ^ 2; size += $2 ^ 2 } END { print uneven ? "uneven" : sqrt(gap / size) }'
}

# Both toolkits run the command, with a text table as its last argument.
expect_agreement() {  # TOLERANCE COMMAND...
  "${@:2}" ark,t:ours.txt
  stock "${@:2}" ark,t:stock.txt
  expect_between "$(relative_gap ours.txt stock.txt)" 0 "$1"
}
