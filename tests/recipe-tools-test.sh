#!/usr/bin/env bash
# Kaldi's recipes find IRSTLM and SCTK where they look for them.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
[[ -d $KALDI_ROOT/tools/irstlm && -d $KALDI_ROOT/tools/sctk ]] || skip 'needs tools/install_packages.sh kaldi-recipes'
unset IRSTLM
# shellcheck source=tools/env.sh
. "$KALDI_ROOT/tools/env.sh"

printf '<s> %s </s>\n' 'a b' 'a b a' 'b b' >text
build-lm.sh -i text -n 2 -o lm.gz
compile-lm lm.gz -t=yes lm.arpa
grep -P '\ta b$' lm.arpa

echo 'talk 1 anna 0 2 a b' >stm
printf 'talk 1 %s 0.5 %s\n' 0.1 a 1.1 c >ctm
printf '%s\n' ';; one rule' '* name "none"' '* desc "none"' "* format = 'NIST1'" "* max_nrules = '9'" \
  "* copy_no_hit = 'T'" "* case_sensitive = 'F'" 'X => B / [ ] __ [ ]' >glm
"$KALDI_ROOT/tools/sctk/bin/hubscr.pl" -p "$KALDI_ROOT/tools/sctk/bin" -V -l english -h hub5 -g glm -r stm ctm
grep 'Percent Total Error *= *50.0%' ctm.filt.dtl
