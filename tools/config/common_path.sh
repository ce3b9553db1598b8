# shellcheck shell=bash
# A recipe's path.sh sources this to put the programs on PATH. CORTADO_BIN
# chooses another build or an installation.

export PATH="${CORTADO_BIN:-${KALDI_ROOT:?set KALDI_ROOT to the Cortado checkout}/build/bin}:$PATH"
