# shellcheck shell=bash
# Sourced by the drivers that need a whole GPU to themselves. Their argument is a
# folder with den.fst, cegs.ark (examples not yet merged) and networks NAME.raw.
# For peak-memory.sh, a network with frame-level examples NAME.egs is for nnet3-train.

if [ $# -lt 1 ]; then
  echo "Usage: $0 FOLDER [NAME:MINIBATCH-SIZE...]; tests/README.md has more." >&2
  exit 1
fi
job=$(realpath "$1")
networks=("${@:2}")
[ ${#networks[@]} -gt 0 ] || networks=(0:64)
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
command -v nvidia-smi >/dev/null || skip 'there is no GPU'
ln -s "$job"/{den.fst,cegs.ark,*.raw} .
trap 'jobs -p | xargs -r kill 2>/dev/null || true; rm -rf "$scratch"' EXIT

# Sets `training` to the trainer's arguments, but for the output.
set_training() {  # NAME:MINIBATCH-SIZE ARCHIVE
  local examples="nnet3-chain-copy-egs --frame-shift=1 ark:$2 ark:- | nnet3-chain-shuffle-egs ark:- ark:-"
  # shellcheck disable=SC2034  # For the drivers.
  training=(--leaky-hmm-coefficient=0.1 --xent-regularize=0.1 --apply-deriv-weights=false "${1%%:*}.raw" den.fst
    "ark,bg:$examples | nnet3-chain-merge-egs --minibatch-size=${1#*:} ark:- ark:- |")
}

# In MiB, on the first card, contexts included.
gpu_used() {
  nvidia-smi --query-gpu=memory.used --format=csv,noheader,nounits -i 0
}

wait_for_line() {  # PATTERN LOG PROCESS
  until grep -qs "$1" "$2"; do
    kill -0 "$3" 2>/dev/null || grep -q "$1" "$2" || fail "it ended without '$1': $(tail -n 5 "$2")"
    sleep 0.02
  done
}

expect_one_reset() {  # LOG
  [ "$(grep -c 'Reset GPU' "$1")" = 1 ] || fail "there was not one reset: $(tail -n 5 "$1")"
}
