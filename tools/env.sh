# shellcheck shell=bash
# A recipe's path.sh sources this for the tools that it uses beside the
# programs. The system's OpenFst tools are on PATH already; this adds those of
# an OpenFst that configure was pointed to.

if [ -f "${KALDI_ROOT:?set KALDI_ROOT to the Cortado checkout}/src/kaldi.mk" ]; then
  cortado_fst_root=$(sed -n 's/^FST_ROOT = //p' "$KALDI_ROOT/src/kaldi.mk")
  if [ -n "$cortado_fst_root" ]; then export PATH="$cortado_fst_root/bin:$PATH"; fi
  unset cortado_fst_root
elif [ -d "$KALDI_ROOT/../../lib/cortado/bin" ]; then  # An installation brought its own.
  export PATH="$KALDI_ROOT/../../lib/cortado/bin:$PATH"
  export LD_LIBRARY_PATH="$KALDI_ROOT/../../lib/cortado/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
fi

# Kaldi's recipes also use these, which are optional. The first two link to
# Debian's packages; an IRSTLM of the user's own comes first.
export IRSTLM=${IRSTLM:-$KALDI_ROOT/tools/irstlm}
export PATH="$PATH:$IRSTLM/bin:$KALDI_ROOT/tools/sctk/bin:$KALDI_ROOT/tools/sph2pipe_v2.5"
