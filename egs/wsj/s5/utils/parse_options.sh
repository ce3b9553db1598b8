# shellcheck shell=bash
# Source this after setting a variable for each option. It takes the leading
# "--some-name VALUE" or "--some-name=VALUE" off the arguments and sets
# some_name. "--config FILE" sources a file first, and "--help" prints
# $help_message. An option whose default is true or false takes only those.

for ((option_index = 1; option_index < $#; option_index++)); do
  if [ "${!option_index}" = --config ]; then
    option_value=${*:option_index+1:1}
    # shellcheck disable=SC1090  # The user names the file.
    . <(LC_ALL=C sed '1s/^\xef\xbb\xbf//; s/\r$//' <"$option_value" || echo 'exit 1') || exit 1
  fi
done

while [[ ${1:-} == --?* || ${1:-} == -h ]]; do
  if [[ $1 == --help || $1 == -h ]]; then
    echo "${help_message:-$0 has no help; its options are set at its top.}"
    exit 0
  fi
  [[ $1 != *=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
  option_name=${1#--}
  option_name=${option_name//-/_}
  if [ $# -lt 2 ]; then
    echo "$0: ERROR: $1 needs a value." >&2
    exit 1
  elif [ "$option_name" = config ] && [ -z "${config+set}" ]; then
    : # It was read above.
  elif [[ ! $option_name =~ ^[A-Za-z][A-Za-z0-9_]*$ || -z ${!option_name+set} ]]; then
    echo "$0: ERROR: there is no option $1; see --help." >&2
    exit 1
  elif [[ ${!option_name} =~ ^(true|false)$ && ! $2 =~ ^(true|false)$ ]]; then
    echo "$0: ERROR: $1 must be true or false, not '$2'." >&2
    exit 1
  else
    printf -v "$option_name" %s "$2"
  fi
  shift 2
done
unset option_index option_name option_value
