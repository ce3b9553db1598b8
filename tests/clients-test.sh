#!/usr/bin/env bash
# Programs of other people's compile against the headers and libraries, which
# take no name outside the namespaces named cortado, and cortado_*.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
lib=$(realpath "$CORTADO_BIN/../lib")

compile -Wall -Wextra -Werror "$KALDI_ROOT/tests/clients/kaldi-style.cc" "$lib/libcortado.a" -o kaldi-style
expect_equal "$(./kaldi-style --cuda-memory-proportion=0.25)" '332 10 0.25'

compile -x c -std=c99 -pedantic -Wall -Werror -I"$KALDI_ROOT/src/capi" "$KALDI_ROOT/tests/clients/tables.c" -o tables \
  -L"$lib" -Wl,-rpath,"$lib" -lcortado
expect_equal "$(./tables)" $'utt 6\ncortado_set_option was given a null pointer.'

nm --defined-only --demangle "$lib/libcortado.a" | awk '$2 ~ /^[TDBR]$/' >symbols
grep -q 'kaldi::cortado::g_allocator_options' symbols
expect_equal "$(grep -vE '(kaldi|fst)::cortado::| cortado_' symbols || true)" ''
nm --defined-only --dynamic "$lib/libcortado.so" | awk '{ print $3 }' | sort >exported
expect_equal "$(cat exported)" "$(grep -oE '\bcortado_[a-z_]+\(' "$KALDI_ROOT/src/capi/cortado.h" | tr -d '(' | sort -u)"
