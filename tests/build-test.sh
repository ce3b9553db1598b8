#!/usr/bin/env bash
# configure, dependency tracking and make install, on a copy of the build files
# with a tiny program in place of the real sources.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
unset MAKEFLAGS MAKELEVEL BUILD CONFIG PREFIX DESTDIR

mapfile -t settings < <(library_settings)
export "${settings[@]?}"

mkdir -p 'check out'/{src/{base,bin,capi},patches} no-cuda
cd 'check out'
tar -C "$KALDI_ROOT" -c --exclude={tools/OpenBLAS,'tools/openfst*','egs/*/s5/'{data,exp}} \
  Makefile VERSION README.md LICENSE docs egs extras tools src/{Makefile,configure,makefiles} | tar -x
cp "$KALDI_ROOT"/src/capi/{cortado.h,exports.map} src/capi/
install -D -m 644 "$KALDI_ROOT/src/vosk/exports.map" src/vosk/exports.map
cp "$KALDI_ROOT"/patches/{with-cortado,exports.map} patches/
echo 'constexpr int kAnswer = 1;' >src/base/value.h
printf '#include "base/value.h"\nint Answer() { return kAnswer; }\n' >src/base/answer.cc
echo '#include "base/value.h"' >src/base/public.h
echo base/public.h >src/makefiles/public-headers.txt
echo 'int Other() { return 0; }' >src/base/other.cc
printf '#include <cstdio>\nint Answer();\nint main() { std::printf("%%d", Answer()); }\n' >src/bin/answer.cc

expect_refusal() {  # TEXT OPTION...
  if src/configure "${@:2}" 2>refusal; then fail "configure accepted ${*:2}"; fi
  grep -F -- "$1" refusal || fail "configure ${*:2} did not mention $1: $(cat refusal)"
  [ ! -e src/kaldi.mk ] || fail "configure ${*:2} left settings behind"
}
expect_refusal --fast --fast
expect_refusal OpenBLAS --mathlib=MKL
expect_refusal 'package g++' CXX=absent-compiler
mkdir ../broken
echo '#error broken' >../broken/sndfile.h
expect_refusal libsndfile1-dev --cudatk-dir=../no-cuda CPPFLAGS="-I$scratch/broken ${CPPFLAGS:-}"
grep cuda-toolkit refusal

# Installing configures by itself, and leaves no header where an earlier release had it.
headers='../in stall/include/cortado'
install -D src/base/value.h "$headers/base/value.h"
make install PREFIX='../in stall'
expect_equal "$('../in stall/bin/answer')" 1
expect_equal "$(ls "$headers/base") $(ls "$headers/internal/base")" 'public.h value.h'
expect_equal "$(cat "$headers/base/public.h")" '#include "internal/base/value.h"'

compiled() { make --no-print-directory -C src | awk '$1 == "CXX" { print $2 }'; }
expect_equal "$(compiled)" ''
echo 'constexpr int kAnswer = 2;' >src/base/value.h
expect_equal "$(compiled)" base/answer.cc
make install PREFIX=/usr DESTDIR="$scratch/stage"
expect_equal "$(../stage/usr/bin/answer)" 2

# -j without a number runs one compiler a core. This variable sets nproc's answer.
printf '#!/bin/sh\nmkdir busy && sleep 0.1 && g++ "$@" && rmdir busy\n' | install /dev/stdin src/alone
touch src/*/*.cc
OMP_NUM_THREADS=1 make -C src -j CXX=./alone

# A deleted source leaves the library, and its deleted header is no obstacle.
rm src/base/{answer.cc,value.h}
if make -C src 2>errors; then fail 'the program still links a deleted source'; fi
grep 'undefined.*Answer' errors
