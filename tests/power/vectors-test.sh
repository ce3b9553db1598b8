#!/usr/bin/env bash
# The hot loops use vectors on both architectures, and the x86-64 build runs on
# a processor with nothing beyond the first x86-64's instructions.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
[ "$(uname -m)" = x86_64 ] || skip 'this machine is not x86-64'

for object in gmm/{diag-gmm,gmm-stats}.cc.o cudamatrix/{activation,parameter-update}.cu.o; do
  expect_between "$(powerpc64le-linux-gnu-objdump -d "$POWER_BUILD/obj/$object" | grep -cE 'xv(madd[am]|mul|add)[sd]p')" 4 1e6
  expect_between "$(objdump -d "$NATIVE_BIN/../obj/$object" | grep -cE '(mul|add|fmadd[0-9]+)p[sd]')" 4 1e6
done
# As the first Opteron: no SSE3, but 3DNow!, which OpenBLAS expects of it.
# Kernels that the environment chose for the real processor would not run on it.
for suite in gmm cudamatrix nnet3train; do
  qemu-x86_64 -U OPENBLAS_CORETYPE -cpu qemu64,-pni,-cx16,+3dnow,+3dnowext "$NATIVE_BIN/../test/$suite-test"
done
