#!/usr/bin/env bash
# cortado-transcribe gives the synthetic recipe's words in each format, for files, folders
# and pipes, and loses nothing to a bad file, a strange name or a full disk.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

# With more speech than usual, so that no word is a near tie that its neighbours could decide.
"$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir . --utterances 400 >summary
cut -d ' ' -f 2- exp/heard.txt >expected
transcribe=(cortado-transcribe exp/model)
first=data/test/wav/test-0000.wav second=data/test/wav/test-0001.wav
said=$(head -n 1 expected)

# The command that the recipe shows, with a quiet standard error.
eval "$(tail -n 1 summary)" >heard 2>errors
expect_same_file heard expected
expect_equal "$(cat errors)" ''
expect_equal "$("${transcribe[@]}" $second - < <(cat $first))" "$(head -n 2 expected | tac)"
expect_error 'only once' "${transcribe[@]}" - -

# A bad file keeps its line.
head -c 3000 $first >cut.wav
mkdir nothing
expect_error cut.wav "${transcribe[@]}" cut.wav $first absent.wav nothing $second >heard
expect_same_file heard <(printf '\n%s\n\n\n%s\n' "$said" "$(sed -n 2p expected)")
expect_error absent.wav "${transcribe[@]}" absent.wav
expect_error 'nothing has no file' "${transcribe[@]}" nothing

# Names are plain files and stay text; a folder is walked in the order of its bytes.
names=('--format=srt.wav' ';a b%.wav' 'B.WAV' 'a.wav' 'a/x.wav' 'ark:c.wav' $'line\nERROR \e[31m.wav' $'\xff.wav')
mkdir -p odd/a
for name in "${names[@]}" 'touch ran |' 'a.wav:44' ._a.wav notes.txt; do cp $first "odd/$name"; done
ln -s .. odd/a/loop
mkfifo odd/pipe.wav
"${transcribe[@]}" odd --format=json >odd.json
"${transcribe[@]}" odd/ --format=ctm >odd.ctm
expect_equal "$(cd odd && cortado-transcribe ../exp/model 'touch ran |' a.wav:44 --format=srt.wav ark:c.wav | uniq -c)" "4 $said"
[ ! -e odd/ran ] || fail 'a name ran as a command'
expect_error 'gone\x0aERROR \x1b[31m\xff' "${transcribe[@]}" $'gone\nERROR \e[31m\xff'

python3 - data/test/wav/*.wav <<'END'
import array, sys, wave
def write(name, channels, samples):
    with wave.open(name, "wb") as audio:
        audio.setparams((channels, 2, 8000, 0, "NONE", ""))
        audio.writeframes(samples)
def channels(*each):
    return b"".join(one[n : n + 2].ljust(2, b"\0") for n in range(0, max(map(len, each)), 2) for one in each)
samples = [wave.open(name).readframes(10**6) for name in sys.argv[1:9]]
quiet = samples[0][:400] + samples[1][:400] + samples[2][:400] + samples[3][:400]
write("long.wav", 1, (quiet * 20).join(samples))
write("both.wav", 2, channels(samples[0], samples[1]))
# Neither channel is the first recording, but their mean is.
first, other = (array.array("h", one) for one in (samples[0], samples[1] * 9))
sides = [array.array("h", (a + sign * (b // 2) for a, b in zip(first, other))) for sign in (1, -1)]
write("sides.wav", 2, channels(*(side.tobytes() for side in sides)))
write("empty.wav", 1, b"")
END
for format in json srt vtt ctm; do "${transcribe[@]}" --format=$format long.wav >long.$format; done
"${transcribe[@]}" --format=json --alternatives=3 $first empty.wav >alternatives.json
expect_error cut.wav "${transcribe[@]}" --format=json cut.wav >cut.json
python3 - "${names[@]}" <<'END'
import json, os, re, sys, urllib.parse
expected = open("expected").read().splitlines()
names = [os.fsencode("odd/" + name) for name in sys.argv[1:]]
odd = [json.loads(line) for line in open("odd.json", encoding="utf-8")]
assert [(one["file"], one["text"]) for one in odd] == [(name.decode(errors="replace"), expected[0]) for name in names], odd
rows = [line.split() for line in open("odd.ctm", encoding="utf-8")]
assert [(urllib.parse.unquote_to_bytes(row[0]), row[4]) for row in rows] == [
    (name, word) for name in names for word in expected[0].split()], rows

long = json.load(open("long.json"))
words = long["words"]
assert long["text"] == " ".join(expected[:8]) == " ".join(word["word"] for word in words), long
assert [segment["text"] for segment in long["segments"]] == expected[:8], long
for word, line in zip(words, open("long.ctm"), strict=True):
    _, _, start, length, text, confidence = line.split()
    assert text == word["word"] and abs(float(confidence) - word["confidence"]) < 0.006, line
    assert abs(float(start) - word["start"]) + abs(float(start) + float(length) - word["end"]) < 0.0025, line
for name in "long.srt", "long.vtt":
    cues = re.findall(r"00:00:(\S+) --> 00:00:(\S+)\n(.*?)\n\n", open(name).read().replace(",", "."), re.S)
    assert [text for _, _, text in cues] == expected[:8], cues
    assert (float(cues[0][0]), float(cues[-1][1])) == (words[0]["start"], words[-1]["end"]), cues

spoken, empty = map(json.loads, open("alternatives.json"))
texts = [one["text"] for one in spoken["segments"][0]["alternatives"]]
assert texts[0] == expected[0] and len(set(texts)) == len(texts) <= 3, texts
assert empty == {"file": "empty.wav", "text": "", "words": [], "segments": []}, empty
assert "truncated" in json.load(open("cut.json"))["error"]
END
expect_error --format=json "${transcribe[@]}" --alternatives=3 $first
expect_error --format "${transcribe[@]}" --format=doc $first

expect_equal "$("${transcribe[@]}" --channel=1 both.wav)" "$(sed -n 2p expected)"
expect_equal "$("${transcribe[@]}" --channel=first both.wav 2>warnings)" "$said"
grep -q 'WARNING.*both.wav' warnings
words_in_json() { "${transcribe[@]}" --format=json "$@" | sed 's/.*"words"//'; }
expect_equal "$(words_in_json sides.wav)" "$(words_in_json $first)"
[ "$(words_in_json --channel=0 sides.wav)" != "$(words_in_json $first)" ] || fail 'a side is heard as the mix'
expect_error both.wav "${transcribe[@]}" --channel=2 both.wav
expect_error --channel "${transcribe[@]}" --channel=left both.wav

# A file for each recording, which replaces neither an input nor another's.
expect_error --output-dir "${transcribe[@]}" --format=srt $first $second
expect_error cut.wav "${transcribe[@]}" --format=srt --output-dir='|out' cut.wav long.wav odd
expect_same_file '|out/long.srt' long.srt
expect_same_file '|out/a/x.srt' '|out/B.srt'
[ ! -e '|out/cut.srt' ] || fail 'a bad file got subtitles'
expect_error 'would both be' "${transcribe[@]}" --output-dir=out data/{test,train}/wav $first
cp $first speech.txt
ln -s . here
expect_error 'would replace' "${transcribe[@]}" --output-dir=here speech.txt
expect_same_file speech.txt $first
[ ! -e out ] || fail 'a refused command wrote something'
expect_error 'folder speech.txt' "${transcribe[@]}" --output-dir=speech.txt $first

# Boosts, phrases and the LM weight.
word=${said%% *}
printf '\xef\xbb\xbf%s\t-50\r\n\r\nunheard\r\n' "$word" >boosts
"${transcribe[@]}" --boosts=boosts $first >heard 2>warnings
if grep -w "$word" heard; then fail "$word was not suppressed"; fi
grep -q 'WARNING.* unheard$' warnings
echo 'one 2,5' >>boosts
expect_error 'boosts, line 4' "${transcribe[@]}" --boosts=boosts $first
expect_error '/dev/null has no words' "${transcribe[@]}" --boosts=/dev/null $first
expect_error lookahead "${transcribe[@]}" --phrases=expected $first
expect_error weight "${transcribe[@]}" --lm-weight=-1 $first
# Each word costs log(11), as does each silence, and a weight of 2 charges that again.
best_score() { "${transcribe[@]}" --format=json --alternatives=1 "$@" $first | grep -o '"score":[-0-9.]*' | cut -d : -f 2; }
expect_between "$(awk "BEGIN { print ($(best_score) - ($(best_score --lm-weight=2))) / $(wc -w <<<"$said") }")" 2.3 10

utils=$KALDI_ROOT/egs/wsj/s5/utils
mkdir dict
echo sil | tee dict/optional_silence.txt >dict/silence_phones.txt
seq -f p%02g 2 21 >dict/nonsilence_phones.txt
awk '$2 { printf "%s p%02d p%02d\n", $1, 2 * $2, 2 * $2 + 1 }' lang/words.txt >dict/lexicon.txt
"$utils/prepare_lang.sh" --position-dependent-phones false dict zero unused words
"$utils/train_lm.sh" data/train words lm.arpa
cp lang/tree exp
"$utils/mkgraph_lookahead.sh" --self-loop-scale 1.0 words exp lm.arpa lookahead
printf '%s\t unheard\r\n\r\n' "$said" >phrases
"${transcribe[@]}" --graph=lookahead --phrases=phrases data/test >heard 2>warnings
expect_equal "$(head -n 1 heard)" "$said"
expect_equal "$(grep -oE '[a-z]+' <heard | sort -u)" "$(grep -oE '[a-z]+' <<<"$said" | sort -u)"
grep -q 'WARNING.* unheard$' warnings

expect_error 'standard output' "${transcribe[@]}" $first >/dev/full
python3 - "$said" $first "${transcribe[@]}" <<'END'
import os, pty, signal, subprocess, sys
said, first, *transcribe = sys.argv[1:]
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it ignored.
reader, writer = os.pipe()
os.close(reader)
assert subprocess.run([*transcribe, first], stdout=writer).returncode == 255

# A line comes while a later file is still awaited; a terminal shows that, and Ctrl-C ends it.
screen, terminal = pty.openpty()
with subprocess.Popen([*transcribe, first, "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=terminal) as run:
    os.close(terminal)
    assert run.stdout.readline().decode() == said + "\n"
    shown = b""
    while b"1 of 2 files" not in shown:
        shown += os.read(screen, 1000)
    run.send_signal(signal.SIGINT)
    assert run.wait(60) == -signal.SIGINT
END
