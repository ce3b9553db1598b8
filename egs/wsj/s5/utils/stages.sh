# shellcheck shell=bash
# shellcheck disable=SC2034  # The recipe reads the variables.
# Lets a recipe resume. Source this before parse_options.sh, call start_stages,
# and put `stage` before each command.
#
# $dir/stages.tsv has a line for each finished stage: its number, its seconds, a
# checksum and its name. A stage is skipped if the file has it with the same
# command and the same inputs from outside $dir. Once one runs, so do all after it.

dir=
cmd=run.pl
nj=0
seed=0
stage=
given_paths=()
stage_help='
  --dir DIR        where data/ and exp/ go (default: the recipe'\''s folder)
  --cmd COMMAND    run.pl or slurm.pl, with their options (default: run.pl)
  --nj N           threads (default: all cores, or 4 on a cluster)
  --seed N         the seed of all random choices (default: 0)
  --stage N        run again from stage N, even if it has finished'

refuse() {  # MESSAGE
  echo "$0: ERROR: $1" >&2
  exit 1
}

no_more_arguments() {  # ARGUMENT...
  [ $# -eq 0 ] || refuse "'$1' is not an option; see --help."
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

# Call it from the folder where the user typed the command.
start_stages() {  # RECIPE-FOLDER OUTPUT-WITHIN-DIR...
  dir=$(realpath -m -- "${dir:-$1}")
  python3 "$1/utils/launch.py" workspace.claim "$0" "$dir" "$PWD" "${given_paths[@]/#/--given=}" \
    --writes "${@:2}" || exit
  { mkdir -p "$dir/data" "$dir/exp" && touch "$dir/stages.tsv"; } || refuse "cannot write in $dir; give another --dir."
  cd "$1" || exit
  jobs=(--cmd "$cmd" --nj "$nj")
  stage_number=0
}

# Leaves out --cmd and --nj, which do not change results.
stage_checksum() {  # COMMAND...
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

stage() {  # COMMAND...
  local checksum started=$SECONDS journal=$dir/stages.tsv name=$1
  stage_number=$((stage_number + 1))
  checksum=$(stage_checksum "$@")
  if [ "$(sed -n "${stage_number}p" "$journal" | cut -f 3)" = "$checksum" ] &&
    [ "$stage_number" -lt "${stage:-9999}" ]; then
    return
  fi
  sed -i "$stage_number,\$d" "$journal"
  [[ ${*: -1} != "$dir"/* ]] || name+=" $(realpath -ms --relative-to="$dir" -- "${*: -1}")"
  echo "[$stage_number] $name" >&2
  "$@"
  printf '%s\t%s\t%s\t%s\n' "$stage_number" $((SECONDS - started)) "$checksum" "$name" >>"$journal"
}
