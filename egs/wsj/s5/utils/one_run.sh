# shellcheck shell=bash
# Keeps two runs of a recipe from working in one folder: neither side by side,
# nor through a step that outlives its recipe.

_launch_py=$(realpath "$(dirname "${BASH_SOURCE[0]}")")/launch.py
# Each stage starts Python twice more, so it is started without wrappers or site packages.
_python=$(python3 -Sc 'import sys; print(sys.executable)')

refuse() {  # MESSAGE
  echo "$0: ERROR: $1" >&2
  exit 1
}

# Runs a function of utils/cortado under the recipe's name.
launch() {  # MODULE.FUNCTION ARGUMENT...
  "$_python" -S "$_launch_py" "$1" "$0" "${@:2}"
}

# Steps inherit the lock, so it lasts as long as any of them. It sets is_locked.
hold_folder() {  # FOLDER LOCK-FILE
  local lock signal status=0
  { mkdir -p "$(dirname "$2")" && exec {lock}>>"$2"; } || refuse "cannot write in $1; give another --dir."
  flock --wait 2 --conflict-exit-code 9 "$lock" || status=$?
  [ $status -ne 9 ] || refuse "another run is using $1; wait for it, end it, or give another --dir."
  # shellcheck disable=SC2034  # stages.sh reads it.
  is_locked=$((status == 0))
  [ $status -eq 0 ] || echo "$0: warning: $1 cannot be locked; start no second run in it." >&2
  for signal in TERM INT HUP; do
    # shellcheck disable=SC2064  # Each trap names its own signal.
    trap "launch processes.end_children $$; trap - $signal; kill -s $signal $$" $signal
  done
}

# Bash runs a trap at once only while it is in `wait`.
interruptibly() {  # COMMAND...
  "$@" <&0 &
  wait $!
}
