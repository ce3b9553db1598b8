#!/usr/bin/env bash
# Cross-compiles for POWER8, and runs the unit tests and both-ways-test.sh under
# emulation. NATIVE-BUILD is a finished build for this machine.
#
# Usage: run.sh NATIVE-BUILD FOLDER [CONFIGURE-OPTION...]
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/../..")
native=$(realpath "$1") build=$(realpath -m "$2")
host=powerpc64le-linux-gnu libraries=$build/libraries

"$checkout/tools/install_packages.sh" power
[ -d "$libraries" ] || "$checkout/tools/extras/fetch_cross_libraries.sh" ppc64el "$libraries"
qemu='qemu-ppc64le'
if dpkg --compare-versions "$($qemu --version | awk 'NR == 1 { print $3 }')" lt 8.2; then
  qemu=$build/qemu/bin/$qemu
  [ -x "$qemu" ] || "$checkout/tests/power/fetch_qemu.sh" "$build/qemu"
fi
"$checkout/src/configure" --output="$build/power.mk" --host=$host --werror \
  --{fst,openblas,sndfile}-root="$libraries" "${@:3}"
# Of the programs, only those that the recipe and its test name, and no server, which saves minutes.
mapfile -t programs < <(basename -a "$native"/bin/* |
  grep -howFf - "$checkout"/{egs/synthetic/s5/run.sh,tests/power/both-ways-test.sh} | sort -u)
make -s -C "$checkout/src" -j"$(nproc)" CONFIG="$build/power.mk" BUILD="$build" HAVE_BOOST= UNITY=yes \
  "${programs[@]}" shared-library patch unit-tests | { grep -v '^CXX ' || true; }

# Programs start each other by name, so each gets a script that emulates it.
for program in "$build"/{bin,test}/*; do
  script=$build/emulated/${program#"$build"/}
  printf '#!/bin/sh\nexec "%s" -cpu power8 -U OPENBLAS_CORETYPE -L /usr/%s -E LD_LIBRARY_PATH="%s" "%s" "$@"\n' \
    "$qemu" $host "$libraries/lib" "$program" | install -D /dev/stdin "$script"
done
NATIVE_BIN=$native/bin POWER_BUILD=$build "$checkout/tests/run.py" --build "$build/emulated" --drivers power
