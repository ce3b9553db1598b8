# shellcheck shell=bash
# shellcheck disable=SC2034  # The recipe reads the variables.
# Lets a recipe resume. Source this before parse_options.sh, call start_stages,
# and put `stage` before each command.
#
# $dir/stages.tsv has a line for each finished stage: its number, its seconds, a
# checksum and its name. A stage is skipped if its command and the files that its
# arguments name are as they were, and its outputs are there; cortado/journal.py
# decides that.

# shellcheck source=egs/wsj/s5/utils/one_run.sh
. "$(dirname "${BASH_SOURCE[0]}")/one_run.sh"

dir=
cmd=run.pl
nj=0
shards=0
seed=0
stage=
given_paths=()
stage_help='
  --dir DIR        where data/ and exp/ go (default: the recipe'\''s folder)
  --cmd COMMAND    run.pl or slurm.pl, with their options (default: run.pl)
  --nj N           threads (default: all cores, or 4 on a cluster)
  --shards N       jobs that share each pass over the data (default: 1, or on a
                   cluster one for every 2,000 utterances)
  --seed N         the seed of all random choices (default: 0)
  --stage N        run again from stage N, even if it has finished'

no_more_arguments() {  # ARGUMENT...
  [ $# -eq 0 ] || refuse "'$1' is not an option; see --help."
}

need_whole_number() {  # VARIABLE LOWEST HIGHEST
  if [[ ! ${!1} =~ ^[-+]?[0-9]{1,10}$ ]] || [ "${!1}" -lt "$2" ] || [ "${!1}" -gt "$3" ]; then
    refuse "--${1//_/-} needs a whole number from $2 to $3, not '${!1}'."
  fi
}

# For paths that the user typed, before start_stages leaves their folder. The
# recipe will not write over them.
make_absolute() {  # VARIABLE...
  local name
  for name; do
    [ -n "${!name}" ] || continue
    printf -v "$name" %s "$(realpath -m -- "${!name}")"
    given_paths+=("${!name}")
  done
}

# Call it from the folder where the user typed the command. It sets typed_in to
# the folder that the paths in a given wav.scp start from.
start_stages() {  # RECIPE-FOLDER OUTPUT-WITHIN-DIR...
  need_whole_number nj 0 100000
  need_whole_number shards 0 10000
  need_whole_number seed -2147483648 2147483647
  [ -z "$stage" ] || need_whole_number stage -9999 9999
  dir=$(realpath -m -- "${dir:-$1}")
  typed_in=$(launch workspace.claim "$dir" "$PWD" "${given_paths[@]/#/--given=}" --writes "${@:2}") || exit
  hold_folder "$dir" "$dir/data/.stages/lock"
  mkdir -p "$dir/exp" || refuse "cannot write in $dir; give another --dir."
  printf %s "$typed_in" >"$dir/data/.stages/typed_in"
  cd "$1" || exit
  jobs=(--cmd "$cmd" --nj "$nj")
  [ "$shards" -eq 0 ] || jobs+=(--shards "$shards")
  stage_number=0 only_counting=false
}

# What a stages.tsv without data/.stages beside it (format version 1) has for a command.
old_checksum() {  # COMMAND...
  while [ $# -gt 0 ]; do
    if [[ $1 == --cmd || $1 == --nj ]]; then
      shift
    elif [[ -e $1 && $1 != "$dir"/data/* && $1 != "$dir"/exp/* && $1 != "$dir" && $1 != . ]]; then
      find -L "$(realpath -- "$1")" -maxdepth 1 -type f -printf '%p %s %T@\n' | sort
      printf '%s\n' "$1"
    else
      printf '%s\n' "$1"
    fi
    shift
  done | cksum | cut -d ' ' -f 1
}

# The last argument should be the output. --reads names a path or a value that
# the command uses without having it as an argument.
stage() {  # [--reads WORD]... COMMAND...
  local name started reads=() status=0
  stage_number=$((stage_number + 1))
  ! "$only_counting" || return 0
  while [ "$1" = --reads ]; do
    reads+=("$2")
    shift 2
  done
  name=$1
  reads+=("$(declare -f -- "$1" || true)")
  [[ ${*: -1} != "$dir"/* ]] || name+=" $(realpath -ms --relative-to="$dir" -- "${*: -1}")"
  [ "$stage_number" -gt 1 ] || launch preflight.launcher "--cmd=$cmd" || exit
  interruptibly launch journal.begin "$dir" "$typed_in" "--name=$name" "--number=$stage_number" \
    "--forced=$([ "$stage_number" -lt "${stage:-9999}" ] && echo 0 || echo 1)" \
    "--old-checksum=$(old_checksum "$@")" "${given_paths[@]/#/--given=}" "${reads[@]/#/--reads=}" \
    -- "$@" || status=$?
  [ $status -ne 3 ] || return 0
  [ $status -eq 0 ] || exit $status
  echo "[$stage_number] $name" >&2
  started=$SECONDS
  interruptibly "$@"
  interruptibly launch journal.finish "$dir" "$stage_number" $((SECONDS - started))
}

# Runs functions of stages at once, each on the cores that the earlier ones leave
# idle. The stages are numbered as if they ran in turn, which they do with --nj
# or on a cluster. No function may name a folder that another writes. Each is
# also called with its stages skipped, to count them and to set its variables.
side_by_side() {  # FUNCTION FUNCTION...
  local branch branches=() status=0
  if [[ $cmd != run.pl* ]] || ((nj > 0 || !is_locked || stage_number == 0)); then
    for branch; do "$branch"; done
    return
  fi
  for branch; do
    (
      [ ${#branches[@]} -eq 0 ] ||
        renice -n $(($(nice) + 10 * ${#branches[@]} / ($# - 1))) -p $BASHPID >/dev/null
      "$branch"
    ) <&0 &
    branches+=($!)
    only_counting=true
    "$branch"
    only_counting=false
  done
  # They are asked in the order in which they end, so that a failure stops the others.
  while ((status == 0 && ${#branches[@]} > 0)); do
    for branch in "${!branches[@]}"; do
      if [ ${#branches[@]} -eq 1 ] || ! kill -0 "${branches[branch]}" 2>/dev/null; then
        wait "${branches[branch]}" || status=$?
        unset 'branches[branch]'
        continue 2
      fi
    done
    sleep 0.2
  done
  [ $status -ne 0 ] || return 0
  launch processes.end_children $$
  exit $status
}
