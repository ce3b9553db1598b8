#!/usr/bin/env bash
# Functions of stages run at once, keep the numbers that they have in turn, resume apart, and end together.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

# With MEET, the first stage of each side waits for the other's, so they cannot run in turn.
mkdir recipe
ln -s "$KALDI_ROOT/egs/wsj/s5/utils" recipe
cat >recipe/run.sh <<'END'
#!/usr/bin/env bash
set -euo pipefail
recipe=$(dirname "$(realpath "$0")")
. "$recipe/utils/stages.sh"
left=1 right=1 first=
. "$recipe/utils/parse_options.sh"
start_stages "$recipe" data/start exp/{left,right}{,_copy} exp/both
PATH=$PWD/utils:$PATH
write() {
  local name=${2##*/}
  mkdir -p "$2" && echo "$1" >"$2/value"
  [[ -n ${MEET:-} && $name != start ]] || return 0
  echo $BASHPID >"$MEET/$name"
  timeout 60 sh -c 'until [ -s "$0/left" ] && [ -s "$0/right" ]; do sleep 0.05; done' "$MEET"
  [ "$name" != "${FAILS:-}" ] || exit 7
  [ -z "${FAILS:-}" ] || sleep 600
}
copy() { mkdir -p "${*: -1}" && for from in "${@:1:$#-1}"; do cat "$from/value"; done >"${*: -1}/value"; }
left_side() { stage write "$left" "$dir/exp/left"; stage copy "$dir/exp/left"{,_copy}; }
right_side() { made=right_copy; stage write "$right" "$dir/exp/right"; stage copy "$dir/exp/right"{,_copy}; }
stage write 0 "$dir/data/start"
side_by_side $first left_side right_side
stage copy "$dir/exp/"{left_copy,"$made",both}
END
chmod +x recipe/run.sh

expect_stages() {  # NUMBERS OPTION...
  recipe/run.sh --dir work "${@:2}" 2>said || fail "the recipe failed: $(cat said)"
  expect_equal "$(grep -o '^\[[0-9]*' said | tr -d '[' | sort | xargs)" "$1"
}

mkdir meeting
MEET=$PWD/meeting expect_stages '1 2 3 4 5 6'
expect_equal "$(cut -f 1,4 work/stages.tsv | xargs)" \
  '1 write data/start 2 write exp/left 3 copy exp/left_copy 4 write exp/right 5 copy exp/right_copy 6 copy exp/both'
expect_stages ''
expect_stages '' --nj 2
expect_stages '4 5 6' --right 2
expect_stages '2 3 6' --right 2 --left 3 --nj 2
expect_stages '3 4 5 6' --right 2 --left 3 --stage 3
expect_equal "$(xargs <work/exp/both/value)" '3 2'

# A third function, which ends at once, changes nothing.
rm -r work meeting/*
MEET=$PWD/meeting expect_stages '1 2 3 4 5 6' --first :

expect_failure_to_end_all() {  # FAILING-SIDE OPTION...
  local side status=0
  rm -r work meeting/*
  MEET=$PWD/meeting FAILS=$1 recipe/run.sh --dir work "${@:2}" 2>said || status=$?
  expect_equal $status 7
  for side in meeting/*; do
    ! grep -qs '^State:.[^Z]' "/proc/$(cat "$side")/status" || fail "$side outlived the failure of $1"
  done
  expect_stages '2 3 4 5 6'
}

for failing in left right; do
  expect_failure_to_end_all $failing
  expect_failure_to_end_all $failing --first :
done

# A journal may name its one unfinished stage as "attempt".
python3 - <<'END'
import json
from pathlib import Path
path = Path("work/data/.stages/journal.json")
state = json.loads(path.read_text())
del state["attempts"]
state["attempt"] = {"key": "copy exp/both", "checksum": "0", "folders": ["exp/both"], "before": {}}
state["records"]["copy exp/both"]["checksum"] = ""
path.write_text(json.dumps(state))
END
expect_stages 6
