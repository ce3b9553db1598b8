# shellcheck shell=bash
# Sourced from a recipe's folder; puts the programs and utils/ on PATH.

export KALDI_ROOT=${KALDI_ROOT:-$(realpath ../../..)}
# shellcheck source=tools/env.sh
. "$KALDI_ROOT/tools/env.sh"
# shellcheck source=tools/config/common_path.sh
. "$KALDI_ROOT/tools/config/common_path.sh"
export PATH="$PWD/utils:$PATH" LC_ALL=C
if ! command -v gmm-train >/dev/null; then
  echo "The programs are not built; run make in $KALDI_ROOT." >&2
  return 1
fi
