#!/usr/bin/env bash
# utils/download.sh resumes a download that is cut off, and what it unpacks
# becomes a data directory.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"
link_steps
export no_proxy=127.0.0.1

make_data 4 data
mkdir -p served LibriSpeech/part/19/198
n=0
while read -r _ audio; do
  cp "$audio" "LibriSpeech/part/19/198/19-198-$n.wav"
  echo "19-198-$((n++)) SOME WORDS" >>LibriSpeech/part/19/198/19-198.trans.txt
done <data/wav.scp
tar -czf served/part.tar.gz LibriSpeech
echo text >outside
tar -cPf served/escape.tar --transform='s,^,../,' outside

python3 "$KALDI_ROOT/tests/flaky_server.py" served port 2>requests &
server=$!
trap 'kill $server; rm -rf "$scratch"' EXIT
until [ -s port ]; do sleep 0.05; done
site=http://127.0.0.1:$(cat port)

# The server sends a sixth at a time, which is more pieces than one run tries for.
if utils/download.sh "$site/part.tar.gz" corpus 2>errors; then fail 'a part passed for the whole'; fi
grep -q 'run again to resume' errors
[ ! -e corpus/part.tar.gz ] || fail 'a part has the name of the whole'
utils/download.sh "$site/part.tar.gz" corpus
expect_equal "$(grep -c part.tar.gz requests)" 6
diff -r corpus/LibriSpeech LibriSpeech
"$KALDI_ROOT/egs/mini_librispeech/s5/local/data_prep.sh" corpus/LibriSpeech/part prepared
utils/validate_data_dir.sh --no-feats prepared
expect_equal "$(cat prepared/text)" "$(cat LibriSpeech/part/19/198/19-198.trans.txt)"

expect_script_error absent.txt utils/download.sh "$site/absent.txt" corpus
expect_script_error checksum utils/download.sh --sha256 0 served/part.tar.gz corpus
expect_script_error 'outside its folder' utils/download.sh served/escape.tar corpus
