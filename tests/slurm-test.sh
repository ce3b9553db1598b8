#!/usr/bin/env bash
# slurm.pl and egs/custom on a real Slurm of three nodes. The controller and each
# node have a network and a process table of their own, which end with this driver.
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
ip link add switch type bridge
ip address add 192.0.2.254/24 dev switch
ip link set switch up
hostname head
chmod 755 .
mkdir state spool-n{1,2,3}
head -c 128 /dev/urandom >munge.key
chmod 600 munge.key
munged --force --origin=192.0.2.254 --socket="$PWD/munge.socket" --key-file="$PWD/munge.key" --pid-file="$PWD/munge.pid" \
  --log-file="$PWD/munge.log" --seed-file="$PWD/munge.seed"
export SLURM_CONF=$PWD/slurm.conf
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=head(192.0.2.254)
AuthInfo=socket=$PWD/munge.socket
SlurmUser=root
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool-%n
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd-%n.pid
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
JobCompType=jobcomp/filetxt
JobCompLoc=$PWD/finished
NodeName=n[1-3] NodeAddr=192.0.2.[1-3] CPUs=2 RealMemory=2000
PartitionName=all Nodes=ALL Default=YES State=UP
END
echo CgroupPlugin=cgroup/v1 >cgroup.conf
slurmctld -D >slurmctld.log 2>&1 &
nodes=()
for n in 1 2 3; do
  unshare --net --uts --pid --fork --kill-child --mount-proc bash -c "
    touch apart$n
    until ip address add 192.0.2.$n/24 dev card$n 2>/dev/null; do sleep 0.05; done
    ip link set card$n up && ip link set lo up && hostname n$n && slurmd -D" >>slurmd.log 2>&1 &
  nodes[n]=$!
  until [ -e apart$n ]; do sleep 0.05; done
  ip link add port$n master switch up type veth peer name card$n netns $!
done
# The daemons would write into the folder while it is removed.
trap 'kill -KILL $(jobs -p) 2>/dev/null || true; wait 2>/dev/null; rm -rf "$scratch"' EXIT
until [ "$(sinfo -h -o '%D %t' 2>/dev/null)" = '3 idle' ]; do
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
# A node refuses a job in the second in which it ended that.
scontrol update JobId="$job" StartTime=now+2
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

# Every pass over the data is spread over the nodes, and gives what one machine does.
make_data 100 data
recipe=("$KALDI_ROOT/egs/custom/s5/run.sh" --shards 3 --use-gpu no --gmm-iters 3 --epochs 2)
: >finished
"${recipe[@]}" --cmd 'slurm.pl --mem 500M' --nj 2 --dir run data lexicon
"${recipe[@]}" --nj 1 --dir local data lexicon
expect_equal "$(grep -o 'NodeList=[^ ]*' finished | sort -u | cut -d = -f 2 | xargs)" 'n1 n2 n3'
tdnn=exp/chain/tdnn
ls run/{data/train/log/{make_mfcc,cmvn}_train,exp/{mono,tri3b}/log/train.pass,exp/chain/lats/log/align}.3.log \
  run/{exp/nnet3/ivectors_train/log/extract,$tdnn/log/make_egs,$tdnn/decode_test/log/decode}.3.log \
  run/$tdnn/log/train.1.2.log >/dev/null
for file in exp/{tri3b/final.mdl,model/final.mdl} $tdnn/decode_test/scoring_kaldi/best.txt; do
  expect_same_file "run/$file" "local/$file"
done

echo damaged >run/exp/tri1/final.mdl
if steps/align_si.sh --cmd slurm.pl run/data/train run/data/lang_nosp run/exp/tri1 failed 2>errors; then
  fail 'a step outlived its failed job'
fi
grep -q 'ERROR.*failed/log/align\.log' errors

# A node dies under the second of three shards, and only that one is read again.
make_data 12 three
# shellcheck disable=SC2016  # The job's shell expands it.
sed -i -e '1~4s/^\([^ ]*\) \(.*\)/\1 echo \1 >>read; cat \2 |/' \
  -e '5s/; /; test -e doomed || { hostname >doomed; sleep 60; }; /' three/wav.scp
echo --sample-frequency="$(sed -n 's/--sample-frequency=//p' run/data/local/conf/mfcc.conf)" >mfcc.conf
SBATCH_NO_REQUEUE=1 steps/make_mfcc.sh --cmd slurm.pl --nj 2 --shards 3 --mfcc-config mfcc.conf three &
until [[ -s doomed && $(squeue -h | wc -l) -eq 1 ]]; do
  kill -0 $! || fail 'the step ended before its node'
  sleep 0.1
done
victim=${nodes[$(tr -d n <doomed)]}
disown "$victim"
kill -KILL "$victim"
scontrol update NodeName="$(<doomed)" State=DOWN Reason=test
wait $! || fail 'the step died with its node'
expect_equal "$(sort read | uniq -c | awk '{ print $1 }' | xargs) $(wc -l <three/feats.scp)" '1 2 1 12'
