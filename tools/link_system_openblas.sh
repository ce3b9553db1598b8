#!/usr/bin/env bash
# Kaldi's instructions give configure --openblas-root=../tools/OpenBLAS/install.
# If nothing was built there, this points that folder to the system's OpenBLAS.
set -euo pipefail

prefix=$(dirname "$0")/OpenBLAS/install
[ ! -e "$prefix/lib/libopenblas.so" ] || exit 0
read -ra cxx <<<"${CXX:-g++}"
library=$("${cxx[@]}" -print-file-name=libopenblas.so)
# The compiler finds the headers by itself, and configure reports an absent library.
if [ -e "$library" ]; then
  mkdir -p "$prefix/lib"
  ln -sf "$library" "$prefix/lib"
fi
