#!/usr/bin/env bash
# PyPI's vosk package runs on our libvosk.so, with folders in both of Vosk's layouts, and
# hears what it does on its own library.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"
python=${CLIENTS_PYTHON:-python3}
package=$("$python" -c 'import vosk; print(*vosk.__path__)' 2>/dev/null) ||
  skip 'CLIENTS_PYTHON does not name a Python with the package vosk'
export PYTHONDONTWRITEBYTECODE=1 OPENBLAS_NUM_THREADS=1

library=$(realpath "$CORTADO_BIN/../lib/cortado-vosk/libvosk.so")
mkdir -p ours/vosk
cp "$package"/*.py ours/vosk
ln -s "$library" ours/vosk
exported() { nm --defined-only --dynamic "$1" | awk '{ print $3 }' | sort; }
expect_equal "$(exported "$library" | grep -v '^vosk_' || true)" ''
expect_equal "$(comm -13 <(exported "$library") <(exported "$package/libvosk.so" | grep '^vosk_'))" ''

# With more speech than usual, so that no word is a near tie that its neighbours could decide.
"$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir . --utterances 400 --test-utterances 8 >/dev/null
link_steps
cp lang/tree exp
mkdir dict
echo sil | tee dict/silence_phones.txt >dict/optional_silence.txt
seq -f p%02g 2 21 >dict/nonsilence_phones.txt
awk '$2 { printf "%s p%02d p%02d\n", $1, 2 * $2, 2 * $2 + 1 } END { print "[unk] sil" }' lang/words.txt >dict/lexicon.txt
unigrams() {  # LOG-PROBABILITY
  printf '%s\n' "\\data\\" 'ngram 1=12' 'ngram 2=1' '' '\1-grams:' '-99 <s> 0' '-1 </s>'
  awk -v p="$1" '$2 { print p, $1 }' lang/words.txt
  printf '%s\n' '' '\2-grams:' "$1 <s> one" '' "\\end\\"
}
unigrams -1 >old.arpa
unigrams -3 >new.arpa
{
  utils/prepare_lang.sh --position-dependent-phones false dict '[unk]' scratch digits
  arpa2fst --disambig-symbol='#0' --read-symbol-table=digits/words.txt old.arpa digits/G.fst
  utils/build_const_arpa_lm.sh new.arpa digits rescoring
  utils/mkgraph.sh --self-loop-scale 1.0 digits exp static-graph
  utils/mkgraph_lookahead.sh --self-loop-scale 1.0 digits exp lookahead-graph
} >graphs.log 2>&1 || fail "$(cat graphs.log)"

echo --dither=0 >>conf/mfcc.conf
make_folders() {  # NAME GRAPH-FILE...
  mkdir -p "$1-v1" "$1-v2"/{am,conf,graph/phones}
  cp "${@:2}" exp/final.mdl conf/mfcc.conf lang/word_boundary.int "$1-v1"
  cp "${@:2}" "$1-v2/graph"
  cp exp/final.mdl "$1-v2/am"
  cp conf/mfcc.conf "$1-v2/conf"
  cp lang/word_boundary.int "$1-v2/graph/phones"
  printf '%s\n' --beam=13 --lattice-beam=4 --min-active=200 --determinize-max-delay=60 >"$1-v2/conf/model.conf"
  grep -v 'feature-type\|mfcc-config' conf/online.conf >>"$1-v2/conf/model.conf"
}
make_folders static static-graph/{HCLG.fst,words.txt}
make_folders lookahead lookahead-graph/{HCLr.fst,Gr.fst,disambig_tid.int,words.txt}
fstsymbols --osymbols=digits/words.txt static-graph/HCLG.fst HCLG.fst
make_folders embedded HCLG.fst
cp -r static-v2 rescored
mkdir rescored/rescore
cp digits/G.fst rescoring/G.carpa rescored/rescore

"$python" "$KALDI_ROOT/tests/vosk_package.py" record
PYTHONPATH=ours "$python" "$KALDI_ROOT/tests/vosk_package.py"

"$python" "$KALDI_ROOT/extras/bench/beside_vosk.py" --repeats 1 --jobs 2 static-v2 data/test/{wav.scp,text} >figures
for side in Vosk Cortado; do expect_between "$(sed -n "s/^$side .* wer=//p" figures)" 0 5; done
grep '^speed-up [0-9]' figures
