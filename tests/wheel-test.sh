#!/usr/bin/env bash
# The wheel installs in a fresh environment, and brings its command and every library.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
[ -n "${CLIENTS_PYTHON:-}" ] || skip 'CLIENTS_PYTHON is not set, and this needs the package index'

wheel=$("$KALDI_ROOT/tools/make_wheel.sh" . "$CORTADO_BIN/.." "$CORTADO_CONFIG" | tail -n 1)
[[ $wheel == */cortado_asr-$(cat "$KALDI_ROOT/VERSION")-py3-none-manylinux*.whl ]] || fail "the wheel is $wheel"
"$CLIENTS_PYTHON" -m venv --without-pip fresh
"$CLIENTS_PYTHON" -m pip --python fresh/bin/python install -q --no-compile --disable-pip-version-check "$wheel"
site=$(echo "$PWD"/fresh/lib/python3*/site-packages)

# Only the C and C++ runtimes may come from the system.
ldd "$site"/cortado/libcortado.so "$site"/cortado_programs/cortado-transcribe | grep ' => ' >linked
grep -q "libopenblas.* => $site/" linked || fail "OpenBLAS is not the wheel's: $(cat linked)"
expect_equal "$(grep -vE " => $site/|lib(c|m|mvec|dl|rt|pthread|gcc_s|stdc\+\+|z)\.so" linked)" ''
for library in "$site"/cortado_asr.libs/*; do
  name=${library##*/}
  grep -q "^${name:0:6}" "$site"/cortado_asr-*/licenses/SOURCES || fail "$name has no licence"
done

"$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir . >/dev/null
mkdir model
cp -r conf exp/final.mdl lang/{HCLG.fst,words.txt,word_boundary.int} model
speech=$(awk 'NR == 1 { print $2 }' data/test/wav.scp)
words=$(head -n 1 exp/heard.txt | cut -d ' ' -f 2-)
expect_equal "$(env -i fresh/bin/python -c 'import cortado, sys
print(cortado.Recognizer("model").transcribe(sys.argv[1:])[0].text)' "$speech")" "$words"

transcribe=(env -i fresh/bin/cortado-transcribe model)
expect_equal "$("${transcribe[@]}" - <"$speech")" "$words"
expect_error absent.wav "${transcribe[@]}" absent.wav

# The command's own process must become the program, or a signal would miss it.
mkfifo pipe
"${transcribe[@]}" pipe &
exec 3>pipe
[ "/proc/$!/exe" -ef "$site/cortado_programs/cortado-transcribe" ] || fail 'the command is not the program'
kill $!
exec 3>&-
if wait $!; then fail 'the command succeeded after SIGTERM'; fi
