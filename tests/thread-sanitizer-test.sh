#!/usr/bin/env bash
# The allocator's tests on host memory, under ThreadSanitizer.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

echo 'int main() {}' >empty.cc
# Its runtime fails on kernels that randomise addresses widely.
{ compile -fsanitize=thread empty.cc -o empty && setarch -R ./empty; } || skip 'ThreadSanitizer does not work here'
compile -O1 -g -fsanitize=thread -o allocator-test \
  "$KALDI_ROOT"/src/device/{cu-allocator,block-space}{,-test}.cc "$KALDI_ROOT"/src/device/{host-memory,memory-history}.cc \
  "$KALDI_ROOT/src/testing/scratch-dir.cc" "$CORTADO_BIN/../lib/libcortado.a" -lgtest_main -lgtest
setarch -R ./allocator-test --gtest_filter='*Thread*:*Capture*:*Waits*' | tee results
grep -q 'PASSED.* 4 tests' results
