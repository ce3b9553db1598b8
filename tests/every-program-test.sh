#!/usr/bin/env bash
# Every program has help with an example, and fails cleanly when given no
# arguments, an unknown option, or inputs that do not exist.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

check() {  # PROGRAM
  local status=0 arguments
  "$1" --help 2>help || fail "$1 --help failed"
  grep -q "^Usage: *$1" help || fail "$1 --help has no usage"
  grep -qE 'e\.g\.|Example' help || fail "$1 --help has no example"
  expect_error --no-such-option "$1" --no-such-option
  case $1 in
    cuda-compiled | cuda-gpu-available) return ;;  # They take no arguments.
    # Alone, these filter the standard input.
    fstdeterminizestar | fstisstochastic | fstminimizeencoded | fstproject | fstpushspecial | fstrmepslocal)
      expect_error 'standard input' "$1"
      arguments=(absent/1)
      ;;
    *)
      "$1" 2>usage || status=$?
      if [ "$status" -ne 1 ] || ! grep -q ^Usage: usage; then fail "$1 alone shows no usage"; fi
      mapfile -t arguments < <(absent_arguments help)
      [ "$1" != fstcomposecontext ] || arguments+=(absent/2)
      ;;
  esac
  expect_error absent/ "$1" "${required_options[@]}" "${arguments[@]}"
}

failed=()
list_programs
for source in "${program_sources[@]}"; do
  program=$(basename "$source" .cc)
  case $program in
    nnet3-xvector-get-egs) required_options=(--num-pdfs=1) ;;
    post-to-smat) required_options=(--dim=1) ;;
    ivector-extract-online2) required_options=(--config=absent/0) ;;
    arpa-to-const-arpa) required_options=(--bos-symbol=1 --eos-symbol=2) ;;
    *) required_options=() ;;
  esac
  (check "$program" </dev/null) || failed+=("$program")
done
[ ${#failed[@]} -eq 0 ] || fail "${failed[*]}"
