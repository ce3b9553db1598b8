#!/usr/bin/env bash
# The trainer's peak beside its own estimate; and with STOCK_KALDI_BIN, that of
# Kaldi's trainer with and without the patch. The job is COPIES times cegs.ark.
# shellcheck source=tests/gpu/lib.sh
. "$(dirname "$0")/lib.sh"

for ((n = 0; n < ${COPIES:-22}; n++)); do cat cegs.ark; done >repeated.ark
idle=$(gpu_used)

# Sets `peak`.
measure() {  # LABEL COMMAND...
  local start watcher
  nvidia-smi --query-gpu=memory.used --format=csv,noheader,nounits -i 0 -lms 50 >samples &
  watcher=$! start=$EPOCHREALTIME
  "${@:2}" "${training[@]}" out 2>log || fail "$1: $(tail -n 5 log)"
  seconds=$(awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { print end - start }')
  kill $watcher
  wait $watcher || true
  peak=$(($(sort -n samples | tail -n 1) - idle))
  echo "$1: $seconds s, $peak MiB;$(sed -n 's/.*GPU memory peaked at\(.* held\).*/\1/p' log | tail -n 1)"
}

for network in "${networks[@]}"; do
  trainer=nnet3-chain-train frames=$job/${network%%:*}.egs
  set_training "$network" repeated.ark
  if [ -f "$frames" ]; then
    trainer=nnet3-train
    training=("${network%%:*}.raw" "ark,bg:nnet3-merge-egs --minibatch-size=${network#*:} 'ark:$frames' ark:- |")
  fi
  measure "$network, Cortado" $trainer --cuda-memory-history=history
  expect_between $peak 1 3072
  expect_one_reset log
  $trainer --report-memory "${training[@]}" out 2>/dev/null >estimate
  awk -F '\t' 'NR == FNR { estimate[$2] = $1 + 0; next }
    $2 == "allocate" || $2 == "free" {
      live[$6] += $2 == "free" ? -$4 : $4
      live["total, besides the CUDA context"] = $8
      for (owner in live) if (live[owner] > most[owner]) most[owner] = live[owner]
    }
    END {
      for (owner in most) {
        measured = most[owner] / 2 ^ 20; gap = estimate[owner] - measured
        if (measured >= 5) printf "  %s: %.1f MiB, estimated as %.1f\n", owner, measured, estimate[owner]
        wrong += gap * gap > (0.1 * measured) ^ 2 && gap * gap > 1
      }
      exit wrong
    }' estimate history || fail 'the estimate is off by more than 10%'

  [[ -n ${STOCK_KALDI_BIN:-} && ! -f $frames ]] || continue
  stock=(env PATH="$STOCK_KALDI_BIN:$PATH" OPENBLAS_NUM_THREADS=1 nnet3-chain-train --cuda-use-tf32-compute=true)
  for ((n = 0; n < ${REPEATS:-1}; n++)); do
    measure "$network, Kaldi" "${stock[@]}"
    measure "$network, Kaldi with the patch" with-cortado "${stock[@]}"
    expect_between $peak 1 4096
    expect_one_reset log
  done
done
