#!/usr/bin/env bash
# configure builds for the cards that nvidia-smi reports.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

nvcc=$(awk '$1 == "NVCC" { print $3 }' "$CORTADO_CONFIG")
[ -n "$nvcc" ] || skip 'the build has no CUDA'
mapfile -t settings < <(library_settings)

# Prints the code that is built on a machine with the given cards.
code_for() {  # CARDS OPTION...
  printf '#!/bin/sh\nprintf "%s"\n' "$1" >nvidia-smi
  chmod +x nvidia-smi
  PATH=$scratch:$(dirname "$nvcc"):$PATH "$KALDI_ROOT/src/configure" --output=test.mk \
    "${settings[@]}" "${@:2}" >&2
  grep -o 'code=[a-z_0-9]*' test.mk | cut -d= -f2 | xargs
}
expect_equal "$(code_for '8.6\n7.5\n8.6\n')" 'sm_75 sm_86 compute_86'
expect_equal "$(code_for '8.6\n' --cuda-arch=8.0)" 'sm_80 compute_80'
[[ $(code_for 'No devices were found\n') == *'sm_80 '*compute_* ]] || fail 'no common cards'

# The programs know what was built, and name a driver that is too old for it.
built=$(grep -o 'code=sm_[0-9]*' "$CORTADO_CONFIG" | sed -n '1s/.*_\(.*\)\(.\)/\1.\2/p')
cuda-compiled 2>&1 | grep "Build: CUDA .* native code for $built"
echo 'int cuDriverGetVersion(int *version) { *version = 11020; return 0; }' >driver.c
compile -x c -std=c99 -shared -fPIC driver.c -o libcuda.so.1
LD_LIBRARY_PATH=$scratch expect_error 'driver is for CUDA 11.2, which is too old' cuda-gpu-available --use-gpu=yes
