#!/usr/bin/env bash
# Every GPU program takes each allocator setting from a flag, a config file and
# the environment, and the first of those wins.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

settings=(--cuda-cache-memory=true --cuda-memory-proportion=0.25 --cuda-memory-limit=3G --cuda-memory-reserve=64M
  --cuda-memory-wait=5 --cuda-memory-history=events --cuda-virtual-memory=false)
others=(--cuda-cache-memory=false --cuda-memory-proportion=0.75 --cuda-memory-limit=1G --cuda-memory-reserve=0
  --cuda-memory-wait=7 --cuda-memory-history=more --cuda-virtual-memory=true)
printf '%s\n' "${settings[@]}" >settings.conf
printf '%s\n' "${others[@]}" >others.conf
mapfile -t variables < <(awk -F = '{ gsub("-", "_", $1); print "CORTADO" toupper(substr($1, 2)) "=" $2 }' others.conf)

# The inputs are absent, but a program selects its device while it reads them.
settings_of() {  # FLAG...
  env "${environment[@]}" "$program" --use-gpu=no --verbose=1 "$@" "${arguments[@]}" </dev/null 2>log || true
  sed -n 's/.*GPU memory settings: //p' log
}

count=0
list_programs
while read -r source; do
  program=$(basename "$source" .cc)
  [ "$program" != cuda-compiled ] || continue
  echo "$program"
  "$program" --help 2>help
  mapfile -t arguments < <(absent_arguments help)
  environment=()
  expect_equal "$(settings_of "${settings[@]}")" "${settings[*]}"
  expect_equal "$(settings_of --config=others.conf)" "${others[*]}"
  environment=("${variables[@]}")
  expect_equal "$(settings_of)" "${others[*]}"
  expect_equal "$(settings_of --config=settings.conf)" "${settings[*]}"
  expect_equal "$(settings_of --config=others.conf "${settings[@]}")" "${settings[*]}"
  count=$((count + 1))
done < <(grep -l '"device/gpu-program.h"' "${program_sources[@]}")
expect_between $count 12 1000

expect_error absent.mdl nnet3-show-progress --use-gpu=no "${settings[@]}" absent.mdl absent.mdl
expect_error CORTADO_CUDA_MEMORY_LIMIT env CORTADO_CUDA_MEMORY_LIMIT=lots cuda-gpu-available
expect_error --cuda-memory-reserve cuda-gpu-available --cuda-memory-reserve=2G --cuda-memory-limit=1G
expect_error "--gpu-jobs must" nnet3-chain-train-schedule --use-gpu=no --gpu-jobs=0 absent{,.fst,.egs,.dir}
