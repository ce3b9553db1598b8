#!/usr/bin/env bash
# Includes in src/ point only to lower layers, and the directories that are kept
# apart on purpose never reach one another.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

python3 "$KALDI_ROOT/tests/check_layers.py" "$KALDI_ROOT/src"

# The check itself: each kind of fault is found.
expect_fault() {  # TEXT FILE INCLUDE
  rm -rf src
  mkdir -p "src/${2%/*}" src/fstext
  echo '#include <fst/fst.h>' >src/fstext/heavy.h
  echo "#include \"$3\"" >"src/$2"
  if python3 "$KALDI_ROOT/tests/check_layers.py" src >faults; then fail "$2 may include $3"; fi
  grep -F "$1" faults
}
expect_fault 'not in a lower layer' util/a.cc matrix/b.h
expect_fault 'not in a lower layer' matrix/a.h device/b.h
expect_fault 'has no layer' novel/a.cc base/b.h
expect_fault 'only tests' feat/a.cc testing/b.h
expect_fault 'reaches fst/' nnet3/a.cc fstext/heavy.h
expect_fault 'reaches nnet3/' chain/a.cc nnet3/b.h
