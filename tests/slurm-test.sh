#!/usr/bin/env bash
# slurm.pl and egs/custom on a real Slurm of one node. The daemons run in a
# network and a process table of their own, so they end with this driver.
if [ "${1:-}" != --isolated ]; then
  isolate=(unshare --net --uts --pid --fork --kill-child --mount-proc)
  for daemon in slurmctld slurmd munged ip; do
    command -v $daemon >/dev/null && continue
    echo "there is no $daemon; tools/install_packages.sh slurm installs it"
    exit 77
  done
  if ! "${isolate[@]}" true 2>/dev/null; then
    echo 'a private Slurm needs root, with the right to make namespaces'
    exit 77
  fi
  exec "${isolate[@]}" bash "$0" --isolated
fi
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"

ip link set lo up
# Slurm resolves no name while loopback has only 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
hostname localhost
chmod 755 .
mkdir state spool
head -c 128 /dev/urandom >munge.key
chmod 600 munge.key
munged --force --socket="$PWD/munge.socket" --key-file="$PWD/munge.key" --pid-file="$PWD/munge.pid" \
  --log-file="$PWD/munge.log" --seed-file="$PWD/munge.seed"
export SLURM_CONF=$PWD/slurm.conf
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthInfo=socket=$PWD/munge.socket
SlurmUser=root
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
ReturnToService=2
MaxArraySize=4
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=4000
PartitionName=all Nodes=ALL Default=YES State=UP
END
echo CgroupPlugin=cgroup/v1 >cgroup.conf
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D >slurmd.log 2>&1 &
# The daemons would write into the folder while it is removed.
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT
until [ "$(sinfo -h -o %t 2>/dev/null)" = idle ]; do
  [ $SECONDS -lt 60 ] || fail "Slurm did not start: $(cat slurmctld.log slurmd.log)"
  sleep 0.3
done

link_steps
# shellcheck disable=SC2016  # The job's shell expands them.
slurm.pl --mem 200M --num-threads 2 --gpu 0 --max-jobs-run 1 JOB=1:3 log/echo.JOB.log \
  mkdir alone '&&' echo JOB '$SLURM_CPUS_PER_TASK' '$SLURM_MEM_PER_CPU' '>out.JOB' '&&' sleep 0.5 '&&' rmdir alone
expect_equal "$(cat out.{1,2,3})" $'1 2 200\n2 2 200\n3 2 200'
if slurm.pl JOB=1:3 log/test.JOB.log test JOB -ne 2 2>errors; then fail 'a failed job went unnoticed'; fi
grep -q '1 / 3 failed, log is in log/test.2.log' errors
# shellcheck disable=SC2016
if slurm.pl log/cancelled.log scancel '$SLURM_JOB_ID;' sleep 60; then fail 'a cancelled job went unnoticed'; fi
# More jobs, and higher numbers, than an array may have.
slurm.pl JOB=3:9 log/many.JOB.log echo JOB '>many.JOB'
expect_equal "$(cat many.* | xargs)" '3 4 5 6 7 8 9'
# The first try is requeued. Slurm would hold the second for two minutes.
slurm.pl log/requeued.log test -e tried '&&' exit 0';' touch tried';' sleep 60 &
until [ -e tried ]; do sleep 0.1; done
job=$(squeue -h -t running -o %i)
scontrol requeue "$job"
until [ "$(squeue -h -j "$job" -o %T)" = PENDING ]; do sleep 0.1; done
scontrol update JobId="$job" StartTime=now
wait $! || fail 'a requeued job was called failed'
if slurm.pl --gpu 1 log/gpu.log true 2>errors; then fail 'a job got a GPU that is not there'; fi
grep -q 'Slurm refused' errors

# SIGTERM to a recipe cancels its job.
make_data 4 slow
# shellcheck disable=SC2016  # The job's shell expands it.
sed -i '4s/ \(.*\)/ test -z "$SLURM_JOB_ID" || { touch started; sleep 60; }; cat \1 |/' slow/wav.scp
print_lexicon >lexicon
"$KALDI_ROOT/egs/custom/s5/run.sh" --cmd slurm.pl --nj 1 --dir ended slow lexicon &
until [ -e started ]; do
  kill -0 $! || fail 'the recipe ended before its slow job'
  sleep 0.1
done
kill $!
if wait $!; then fail 'the recipe outlived SIGTERM'; fi
expect_equal "$(squeue -h -t running)" ''

make_data 200 data
"$KALDI_ROOT/egs/custom/s5/run.sh" --cmd 'slurm.pl --mem 500M' --nj 2 --use-gpu no --epochs 6 --dir run data lexicon
tdnn=run/exp/chain/tdnn
expect_between "$(wer_in $tdnn/decode_test/scoring_kaldi/best_wer)" 0 10
grep -q nnet3-chain-train $tdnn/log/q/train.1.command
[ -s $tdnn/log/train.1.2.log ] || fail 'there was no second training job'

echo damaged >run/exp/tri1/final.mdl
if steps/align_si.sh --cmd slurm.pl run/data/train run/data/lang_nosp run/exp/tri1 failed 2>errors; then
  fail 'a step outlived its failed job'
fi
grep -q 'failed/log/.*\.log' errors
