#!/usr/bin/env bash
# An OpenBLAS without threads or locks still gives right results to many threads, and configure names it.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

serial=$(compgen -G '/usr/lib/*/openblas-serial/libopenblas.so.0' | head -n 1) || skip 'libopenblas0-serial is not installed'
export LD_LIBRARY_PATH=${serial%/*}
unit_test=$CORTADO_BIN/../test/gmm-test
ldd "$unit_test" | grep -F "$serial" || skip 'OpenBLAS is linked statically'

"$unit_test" --gtest_filter='*ThreadsDoNotChangeTheModel' --gtest_repeat=200 >results 2>log
expect_equal "$(grep -c 'PASSED.* 1 test' results)" 200

mapfile -t settings < <(library_settings)
"$KALDI_ROOT/src/configure" --output=serial.mk --use-cuda=no "${settings[@]}" >summary
grep 'OpenBLAS is built without threads' summary
