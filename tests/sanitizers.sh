#!/usr/bin/env bash
# Builds the unit tests with clang, AddressSanitizer and UBSan, and runs them and
# the fuzzers' findings. The seeds come from NATIVE-BUILD, a finished build.
#
# Usage: sanitizers.sh NATIVE-BUILD FOLDER
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/..")
native=$(realpath "$1") build=$(realpath -m "$2")

"$checkout/tools/install_packages.sh" sanitizers
# Unoptimised, since compiling takes far longer than these tests.
"$checkout/src/configure" --output="$build/sanitizers.mk" --use-cuda=no --werror --sanitize CXX=clang++-14 \
  CXXFLAGS='-O0 -fpch-instantiate-templates' LDFLAGS=-fuse-ld=gold
make -s -C "$checkout/src" -j"$(nproc)" CONFIG="$build/sanitizers.mk" BUILD="$build" UNITY=yes unit-tests |
  { grep -v '^CXX ' || true; }
ln -sfn "$native/bin" "$build/bin"
suites=$(cd "$build/test" && echo * | tr ' ' '|')
# The runtime fails on kernels that randomise addresses widely.
SANITIZED_BUILD=$build setarch -R "$checkout/tests/run.py" --build "$build" "^($suites|fuzz-findings-test)$"
