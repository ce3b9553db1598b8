#!/usr/bin/env bash
# The manual names exactly the public headers, and each compiles alone.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

list=$KALDI_ROOT/src/makefiles/public-headers.txt
sed -n '/^## Public headers/,$p' "$KALDI_ROOT/docs/libraries.md" | grep -oE '[a-z0-9]+/[a-z0-9-]+\.h' | LC_ALL=C sort >named
expect_same_file named "$list"
while read -r header; do
  echo "#include \"$header\"" >alone.cc
  compile -fsyntax-only alone.cc
done <"$list"
