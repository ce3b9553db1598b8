#!/usr/bin/env bash
# A stage runs again exactly when what it reads has changed or its output is gone. One run holds
# --dir, and a signal ends its step.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

# A recipe whose stages take no time. `measure` changes its folder in place, as feature steps do.
mkdir recipe corpus other
ln -s "$KALDI_ROOT/egs/wsj/s5/utils" recipe
cat >recipe/run.sh <<'END'
#!/usr/bin/env bash
set -euo pipefail
recipe=$(dirname "$(realpath "$0")")
. "$recipe/utils/stages.sh"
size=1 extra=false
. "$recipe/utils/parse_options.sh"
source=$1 lm=$2
make_absolute source lm
start_stages "$recipe" data/train exp/model
PATH=$PWD/utils:$PATH
prepare() { mkdir -p "$2" && rm -f "$2/sizes" && sed "s, , $typed_in/," "$1/wav.scp" >"$2/wav.scp"; }
measure() { cut -d ' ' -f 2 "$1/wav.scp" | xargs cat | wc -c >"$1/sizes"; }
train() {
  mkdir -p "$3/log" && date +%N >"$3/log/train.log" && echo "$1" >"$3/early"
  [ -z "${SLOW:-}" ] || run.pl "$3/log/slow.log" echo '$$' ">$SLOW;" sleep 60
  echo "$1 $(cat "$2/sizes")" >"$3/final.mdl"
}
graph() { mkdir -p "$3" && test -f "$2/final.mdl" && cp "$1" "$3/HCLG"; }
decode() { mkdir -p "$2" && cat "$1/HCLG" "$2/../final.mdl" >"$2/result"; }
align() { mkdir -p "$2" && cp "$1/final.mdl" "$2"; }
stage prepare "$source" "$dir/data/train"
stage measure "$dir/data/train"
if "$extra"; then stage cp "$lm" "$dir/data/extra"; fi
stage train "$size" "$dir/data/train" "$dir/exp/model"
stage graph "$lm" "$dir/exp/model" "$dir/exp/model/graph"
stage decode "$dir/exp/model/graph" "$dir/exp/model/decode"
stage align "$dir/exp/model" "$dir/exp/ali"
END
chmod +x recipe/run.sh
echo 'a corpus/a.wav' >corpus/wav.scp
echo sound >corpus/a.wav
echo words >lm
top=$PWD
run() { "$top/recipe/run.sh" --dir "$top/work" "$@" "$top/corpus" "$top/lm"; }

expect_stages() {  # NAMES OPTION...
  run "${@:2}" 2>"$top/said" || fail "the recipe failed: $(cat "$top/said")"
  expect_equal "$(awk '/^\[/ { print $2 }' "$top/said" | xargs)" "$1"
}

all='prepare measure train graph decode align'
expect_stages "$all"
touch lm corpus/{a.wav,wav.scp,notes.txt} work/exp/model/notes.txt
rm -r work/exp/model/log
(cd other && expect_stages '' --nj 3)
echo other >lm
expect_stages 'graph decode'
expect_stages 'train graph decode align' --size 2
expect_equal "$(cat work/exp/model/decode/result)" $'other\n2 6'
expect_stages 'cp' --size 2 --extra true
expect_stages 'train graph decode align'
expect_equal "$(cut -f 1,4 work/stages.tsv | sed -n '3p; $=')" $'3 train exp/model\n6'

# Audio of the same size and date is still other audio; here it measures the same.
cp -p corpus/a.wav was.wav
echo noise >corpus/a.wav
touch -r was.wav corpus/a.wav
expect_stages 'prepare measure'
echo more noise >corpus/a.wav
expect_stages 'prepare measure train graph decode align'
rm work/exp/model/final.mdl
expect_stages train
rm work/data/train/wav.scp
expect_stages 'prepare measure'
echo edited >work/exp/model/final.mdl
expect_stages 'graph decode align'
expect_equal "$(cat work/exp/ali/final.mdl)" edited
expect_stages 'decode align' --stage 5
cp work/stages.tsv kept
expect_script_error "--stage needs a whole number" run --stage 2O
expect_same_file kept work/stages.tsv

for signal in TERM HUP KILL; do
  rm -f sleeper
  set -m
  SLOW=$top/sleeper env --default-signal=HUP recipe/run.sh --dir work --size $signal corpus lm &
  set +m
  until [ -s sleeper ]; do
    kill -0 $! || fail 'the recipe ended before its slow step'
    sleep 0.02
  done
  if [ $signal = KILL ]; then
    kill -KILL $!  # The step lives on, and holds the folder.
    expect_script_error 'another run is using' run
    kill -KILL -- -$!
  else
    kill -s $signal $!
  fi
  status=0
  wait $! || status=$?
  expect_equal "$(kill -l $status)" $signal
  [ $signal = KILL ] || ! grep -qs '^State:.[^Z]' "/proc/$(cat sleeper)/status" || fail "the step outlived SIG$signal"
done
expect_stages 'train graph decode align'

# Format version 1 has only stages.tsv, with a CRC of each command and its inputs' sizes and dates.
as_version_1() {
  crc() { printf '%s\n' "$@" | cksum | cut -d ' ' -f 1; }
  rm -r work/data/.stages work/exp/model
  printf '%s\t7\t%s\t%s\n' \
    1 "$(crc prepare "$(find "$top/corpus" -type f -printf '%p %s %T@\n' | sort)" "$top/corpus" "$top/work/data/train")" \
    'prepare data/train' 2 "$(crc measure "$top/work/data/train")" 'measure data/train' >work/stages.tsv
}
as_version_1
expect_stages 'train graph decode align'
expect_equal "$(head -n 2 work/stages.tsv | cut -f 2 | xargs)" '7 7'
echo newer noise >corpus/a.wav
expect_stages 'prepare measure train graph decode align'
echo newest noise >corpus/a.wav
as_version_1
expect_stages "$all"
