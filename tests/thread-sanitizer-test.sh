#!/usr/bin/env bash
# The allocator, the streaming pipeline, its batcher, the recogniser and the audio readers on host memory, under ThreadSanitizer.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

echo 'int main() {}' >empty.cc
# Its runtime fails on kernels that randomise addresses widely.
{ compile -fsanitize=thread empty.cc -o empty && setarch -R ./empty; } || skip 'ThreadSanitizer does not work here'

# The library supplies what these leave out, which shares nothing between threads but through their locks.
src=$KALDI_ROOT/src
watched=("$src"/device/{cu-allocator,block-space}{,-test}.cc "$src"/device/{host-memory,memory-history,block-pool}.cc
  "$src"/util/thread-pool.cc
  "$src"/cudapipeline/{online-pipeline,recording-reader}{,-test}.cc "$src"/cudapipeline/admission-test.cc
  "$src"/cudapipeline/{dynamic-batcher,decoder-pool,stream-decoder,stream-simulation,segment-delivery,recording-pieces}.cc
  "$src"/cudapipeline/lookahead-search.cc "$src"/recognizer/{recognizer,recognizer-test,recognizer-model,transcriber}.cc)
for file in "${watched[@]}"; do compile -O0 -g1 -fsanitize=thread -c "$file"; done
compile -fsanitize=thread -o watched-test ./*.o "$CORTADO_BIN"/../obj/testing/*.o "$CORTADO_BIN/../lib/libcortado.a" -lgtest_main -lgtest

expect_passes() {  # FILTER COUNT
  setarch -R ./watched-test --gtest_filter="$1" | tee results
  grep -q "PASSED.* $2 tests" results
}
expect_passes '*Thread*:*Capture*:*Waits*-*Pipeline*:Admission*:RecordingReader*' 4
expect_passes 'OnlinePipelineTest.*/Cpu' 12
expect_passes 'RecognizerTest.*/Cpu' 9
expect_passes 'AdmissionTest.*' 4
expect_passes 'RecordingReaderTest.*' 4
