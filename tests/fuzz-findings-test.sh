#!/usr/bin/env bash
# The fuzzers' seeds, and each input that once broke a parser, are read or
# refused within 10 s and 4 GB.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/fuzz/seeds.sh
. "$KALDI_ROOT/tests/fuzz/seeds.sh"

# AddressSanitizer reserves terabytes, and has a limit of its own.
[ -n "${SANITIZED_BUILD:-}" ] || ulimit -v 4000000
export ASAN_OPTIONS=max_allocation_size_mb=1100 OPENBLAS_NUM_THREADS=1
shopt -s nullglob
for target in "${fuzz_targets[@]}"; do
  for input in "seeds/$target"/* "$KALDI_ROOT/tests/fuzz/findings/$target"/*; do
    timeout 10 "${SANITIZED_BUILD:-$CORTADO_BIN/..}/fuzz/$target" "$input"
  done
done
