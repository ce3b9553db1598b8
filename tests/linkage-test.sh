#!/usr/bin/env bash
# CPU-only programs hold no CUDA, the others start without its driver and
# libraries, and OpenBLAS starts no threads.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

list_programs
for source in "${program_sources[@]}"; do
  program=$CORTADO_BIN/$(basename "$source" .cc)
  readelf --dynamic "$program" >dynamic
  if grep -E 'NEEDED.*lib(cu|nv)' dynamic; then fail "$program loads CUDA as it starts"; fi
  readelf --sections --wide "$program" >sections
  if grep -q nv_fatbin sections; then
    grep -q '"device/gpu-program.h"' "$source" || fail "$program is CPU-only but holds kernels"
    grep -qE 'R(UN)?PATH' dynamic || fail "$program has no run path to find cuBLASLt by"
  fi
done

# A program's own command can see it at work. It has one thread, and every core.
readelf --dynamic "$CORTADO_BIN/transform-feats" | grep openblas ||
  skip 'transform-feats does not load OpenBLAS'
cat >report.sh <<'EOF'
grep -E '^(Threads|Cpus_allowed_list):' "/proc/$PPID/status" >status
echo '[ 2 ]'
EOF
env -u OPENBLAS_NUM_THREADS transform-feats 'exec sh report.sh |' 'ark:echo a [ 1 ] |' ark:/dev/null
expect_equal "$(cat status)" "Threads: 1"$'\n'"$(grep Cpus_allowed_list /proc/$$/status)"
