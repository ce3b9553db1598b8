#!/usr/bin/env bash
# Fuzzes each target, or the named ones. BUILD was configured with --fuzz; its
# folders corpus and findings keep the results. The seeds need an ordinary build.
#
# Usage: run.sh BUILD SECONDS [TARGET...]
build=$(realpath "${1:?give the folder of a build with --fuzz}") seconds=${2:?give the seconds for each target}
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/fuzz/seeds.sh
. "$KALDI_ROOT/tests/fuzz/seeds.sh" 2>seeds.log

[ $# -le 2 ] || fuzz_targets=("${@:3}")
export OPENBLAS_NUM_THREADS=1
status=0
for target in "${fuzz_targets[@]}"; do
  mkdir -p "$build"/{corpus,findings}/"$target"
  "$build/fuzz/$target" -max_total_time="$seconds" -timeout=10 -malloc_limit_mb=1100 -rss_limit_mb=4000 -max_len=4096 \
    -close_fd_mask=3 -artifact_prefix="$build/findings/$target/" "$build/corpus/$target" "seeds/$target" \
    >"$build/findings/$target.log" 2>&1 || status=1
  echo "$target: $(tail -n 3 "$build/findings/$target.log" | grep -aE '^Done|written to' || echo 'see its log')"
done
[ $status -eq 0 ]
