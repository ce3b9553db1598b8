#!/usr/bin/env bash
# slurm.pl with what one private Slurm node cannot show: a site's config, several clusters and NFS.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

mkdir mock node conf
# Runs the tasks at once, with the programs of ./node if they are there.
cat >mock/sbatch <<'END'
#!/bin/bash
printf '%s\n' "$@" >arguments
[[ $* =~ --array=([0-9]+)-([0-9]+) ]]
for task in $(seq "${BASH_REMATCH[@]:1}"); do
  SLURM_ARRAY_TASK_ID=$task PATH=$PWD/node:$PATH bash "${!#}" >/dev/null 2>&1
done
printf '%s\n' 'Welcome to the cluster' '7;north'
END
cat >mock/squeue <<'END'
#!/bin/bash
echo "$*" >>asked
echo 'CLUSTER: north'
END
chmod +x mock/*
PATH=$PWD/mock:$KALDI_ROOT/egs/wsj/s5/utils:$PATH

slurm.pl --mem 2G log/plain.log true
grep -qx -- --mem-per-cpu=2G arguments

cat >conf/slurm.conf <<'END'
command sbatch --constraint="a|b" --account=$PROJECT  # a remark
option gpu=* --gres=gpu:$0 --cpus-per-task=$((6*$0))
option note=* --comment="$0"
default gpu=2
END
# shellcheck disable=SC2016  # No shell may expand it.
note='$(touch ran) and "more"'
PROJECT=speech slurm.pl --note "$note" log/site.log true
expect_equal "$(head -n 5 arguments)" \
  "$(printf '%s\n' '--constraint=a|b' --account=speech "--comment=$note" --gres=gpu:2 --cpus-per-task=12)"

if slurm.pl JOB=1:2 log/test.JOB.log test JOB = 1 2>errors; then fail 'a failed job went unnoticed'; fi
grep -q '1 / 2 failed, log is in log/test.2.log' errors
grep -q -- --clusters=north asked

# As on NFS, the status appears only once this machine has changed the folder itself.
cat >node/mv <<END
#!/bin/bash
was=\$(stat -c %y log/q)
(for _ in {1..300}; do
  sleep 0.1
  [ "\$(stat -c %y log/q)" = "\$was" ] || exec $(command -v mv) "\$@"
done) &
END
chmod +x node/mv
slurm.pl log/late.log true
