#!/usr/bin/env bash
# After 31 runs of the trainer that end in every way, each with one reset, the
# host's and the card's free memory are where they were.
# shellcheck source=tests/gpu/lib.sh
. "$(dirname "$0")/lib.sh"

# In MiB. MemAvailable omits the free pages that each processor keeps at hand, which
# are hundreds of MiB for some seconds after a process ends.
host_available() {
  awk -v page="$(getconf PAGESIZE)" '$1 == "MemAvailable:" { bytes += $2 * 1024 } $1 == "count:" { bytes += $2 * page }
    END { print int(bytes / 2 ^ 20) }' /proc/{meminfo,zoneinfo}
}

expect_stopped() {  # SIGNAL LINE-TO-WAIT-FOR COMMAND...
  local status=0
  rm -f out log
  # Jobs in the background would ignore SIGINT.
  env --default-signal=INT "${@:3}" out 2>log &
  wait_for_line "$2" log $!
  kill "-$1" $!
  wait $! 2>/dev/null || status=$?
  expect_equal "$(kill -l $status)" "$1"
  [ ! -e out ] || fail 'a stopped trainer wrote a model'
}

for n in {1..30}; do cat cegs.ark; done >repeated.ark
set_training "${networks[0]}" repeated.ark
long=(--print-interval=1 "${training[@]}")
set_training "${networks[0]}" cegs.ark
nnet3-chain-train "${training[@]}" out 2>log  # brings the files into the page cache
host_before=$(host_available) gpu_before=$(gpu_used)
for n in {1..31}; do
  case $n in
    5) expect_stopped INT 'Average objective' nnet3-chain-train "${long[@]}" ;;
    10) expect_stopped TERM 'Using GPU' nnet3-chain-train "${training[@]:0:5}" 'ark:sleep 4 |' ;;
    20) if TMPDIR=$PWD nnet3-chain-train --cuda-memory-limit=150M "${training[@]}" out 2>log; then fail 'no limit'; fi ;;
    25) if nnet3-chain-train "${training[@]}" absent/out 2>log; then fail 'no error'; fi ;;
    3 | 6 | 9 | 12 | 15 | 18 | 21 | 24 | 27 | 30) expect_stopped TERM 'Average objective' nnet3-chain-train "${long[@]}" ;;
    *) nnet3-chain-train "${training[@]}" out 2>log ;;
  esac
  expect_one_reset log
done
if [ -n "${STOCK_KALDI_BIN:-}" ]; then
  expect_stopped TERM 'Average objective' with-cortado "$STOCK_KALDI_BIN/nnet3-chain-train" "${long[@]}"
  expect_one_reset log
fi
sleep 1
host_lost=$((host_before - $(host_available))) gpu_lost=$(($(gpu_used) - gpu_before))
echo "The host lost $host_lost MiB and the card $gpu_lost MiB."
expect_equal $gpu_lost 0
# The machine's own doings move it a little; a leak of 30 MB a run would be 900.
expect_between $host_lost -100000 100
