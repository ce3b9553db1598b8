# shellcheck shell=bash
# Sourced first by every driver. Moves to an empty folder that is removed on
# exit, and puts the programs on PATH.

set -euo pipefail
export LC_ALL=C

KALDI_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export KALDI_ROOT CORTADO_BIN=${CORTADO_BIN:-$KALDI_ROOT/build/bin}
export CORTADO_CONFIG=${CORTADO_CONFIG:-$KALDI_ROOT/src/kaldi.mk}
# shellcheck source=tools/env.sh
. "$KALDI_ROOT/tools/env.sh"
# shellcheck source=tools/config/common_path.sh
. "$KALDI_ROOT/tools/config/common_path.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "FAILED at ${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND" >&2' ERR
cd "$scratch"

fail() {  # MESSAGE
  echo "FAILED at ${BASH_SOURCE[-1]}:${BASH_LINENO[-2]}: $*" >&2
  exit 1
}

# Sets `program_sources` to those of this build, which has no server without Boost.
list_programs() {
  program_sources=("$KALDI_ROOT"/src/*bin/*.cc)
  [ -e "$CORTADO_BIN/cortado-server" ] ||
    mapfile -t program_sources < <(printf '%s\n' "${program_sources[@]}" | grep -v /serverbin/)
}

# Prints the NAME=VALUE settings with which the build found its libraries.
library_settings() {
  sed -nE 's/^(CXX|CPPFLAGS|LDFLAGS) = /\1=/p' "$CORTADO_CONFIG"
}

# The build's compiler, with its headers and libraries.
compile() {  # ARGUMENT...
  local setting CXX=g++ CPPFLAGS='' LDFLAGS='' LDLIBS='' standard=-std=c++17
  while read -r setting; do printf -v "${setting%% = *}" %s "${setting#* = }"; done \
    < <(grep -E '^(CXX|CPPFLAGS|LDFLAGS|LDLIBS) = .' "$CORTADO_CONFIG")
  [[ $* != *-std=* ]] || standard=
  # shellcheck disable=SC2086  # Each may hold several words.
  $CXX $standard -pthread -I"$KALDI_ROOT/src" $CPPFLAGS $LDFLAGS -Wl,--as-needed "$@" $LDLIBS
}

# Prints stand-ins for the required arguments of the first usage in the help.
absent_arguments() {  # HELP-FILE
  local argument count=0
  awk '/^Usage:/ { inside = 1; print; next } /^ *(or:|e\.g\.|Example|$)/ { inside = 0 } inside' "$1" |
    tr '\n' ' ' | sed 's/\[[^]]*\]//g' | { grep -o '<[^>]*>' || true; } |
    while read -r argument; do
      count=$((count + 1))
      if [[ $argument == *specifier* ]]; then echo "ark:absent/$count"; else echo "absent/$count"; fi
    done
}

skip() {  # REASON
  echo "$*"
  exit 77
}

# Compares words and lines; the amount of space between words does not matter.
expect_equal() {  # ACTUAL EXPECTED
  [ "$(awk '{ $1 = $1; print }' <<<"$1")" = "$(awk '{ $1 = $1; print }' <<<"$2")" ] ||
    fail $'expected\n'"$2"$'\nbut got\n'"$1"
}

expect_same_file() {  # FILE FILE
  cmp "$1" "$2" >&2 || fail "$1 and $2 differ"
}

expect_between() {  # NUMBER LOWEST HIGHEST
  awk -v x="$1" -v low="$2" -v high="$3" \
    'BEGIN { exit !(x ~ /^[-+]?[0-9.]+(e[-+]?[0-9]+)?$/ && x + 0 >= low && x + 0 <= high) }' ||
    fail "expected a number from $2 to $3 but got '$1'"
}

# The script must fail, with a line in `errors` that holds ERROR and TEXT.
expect_script_error() {  # TEXT COMMAND...
  if "${@:2}" 2>errors; then fail "${*:2} succeeded"; fi
  grep -F -- "$1" errors | grep -q ERROR || fail "no error names '$1': $(cat errors)"
}

# The command must fail, not by a signal, with an ERROR line that holds TEXT.
expect_error() {  # TEXT COMMAND...
  local text=$1 status=0 log=$scratch/.error-log
  shift
  "$@" 2>"$log" || status=$?
  if [ "$status" -eq 0 ] || [[ $status -gt 125 && $status -lt 255 ]] ||
    ! grep -aF -- "$text" <(grep -a '^ERROR' "$log") >/dev/null; then
    cat "$log" >&2
    fail "expected an error that names '$text' from '$*', which exited with $status"
  fi
}
