#!/usr/bin/env bash
# The patch replaces the allocator of a shared Kaldi, and says when it cannot.
# tests/gpu/peak-memory.sh runs it on a real one.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

mock=$KALDI_ROOT/tests/clients/mock-kaldi.cc
compile -c -fPIC "$mock" -o library.o
compile -c -DPROGRAM "$mock" -o program.o
build_shared() {  # FOLDER FLAG...
  mkdir "$1"
  compile -shared library.o "${@:2}" -o "$1/libkaldi-cudamatrix.so"
  compile program.o -L"$1" -lkaldi-cudamatrix -Wl,-rpath,"$PWD/$1" -o "$1/program"
}
build_shared shared
build_shared symbolic -Wl,-Bsymbolic
compile program.o library.o -o static

expect_no_effect() {  # REASON PROGRAM
  expect_equal "$(with-cortado "$2" --cuda-memory-limit=1G 2>log)" '--cuda-memory-limit=1G cu-matrix.cc has pitch 10'
  expect_equal "$(grep -c "no effect.*$1" log)" 1
}
expect_no_effect 'linked statically' ./static
expect_no_effect -Bsymbolic symbolic/program
if cuda-compiled; then
  # The mock has made no context, which only Cortado's allocator minds.
  expect_equal "$(with-cortado shared/program --beam=1 --cuda-memory-limit=1G in --cuda-memory-limit=2G 2>log)" \
    '--beam=1 in --cuda-memory-limit=2G caught'
  grep -q '^ERROR (program.*no CUDA context' log
  OUT_OF_RANGE=1 with-cortado shared/program 2>log
  grep -q '^ERROR.*--cuda-memory-proportion is 7' log
  with-cortado --cuda-memory-limit=lots shared/program 2>log
  grep -q '^ERROR.*CORTADO_CUDA_MEMORY_LIMIT' log
else
  expect_no_effect 'patch was built without CUDA' shared/program
fi
if [ -n "${STOCK_KALDI_BIN:-}" ] && ! "$STOCK_KALDI_BIN/cuda-compiled"; then
  echo 'input-node name=input dim=1' | with-cortado "$STOCK_KALDI_BIN/nnet3-init" --help 2>log
  grep -q 'no effect.*its Kaldi was built without CUDA' log
fi

# Other programs, Cortado's among them, run as ever, from a folder of any name.
mkdir -p 'a b'/{bin,lib}
cp "$CORTADO_BIN/with-cortado" 'a b/bin'
cp "$CORTADO_BIN/../lib/libcortado-preload.so" 'a b/lib'
'a b/bin/with-cortado' --cuda-memory-reserve=1G -- sh -c \
  'printenv CORTADO_CUDA_MEMORY_RESERVE; echo [ 1 ] | copy-vector --print-args=false --binary=false - - 2>&1 | grep -v ^LOG' >out 2>&1
expect_equal "$(cat out)" $'1G\n[ 1 ]'
if with-cortado --beam=1 true 2>log; then fail 'the launcher took an unknown option'; fi
