#!/usr/bin/env bash
# Streams and segments give the synthetic recipe's words: through the programs, and
# through a server written for Kaldi.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

"$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir . >/dev/null
expected=$(cat exp/heard.txt)
flags=(--use-gpu=optional --config=conf/online.conf --word-symbol-table=lang/words.txt)
model=(exp/final.mdl lang/HCLG.fst)
online=(batched-wav-nnet3-cuda-online "${flags[@]}" --simulate-realtime=false)
offline=(batched-wav-nnet3-cuda2 "${flags[@]}")
audio=scp:data/test/wav.scp
echo --word-boundary-rxfilename=lang/word_boundary.int >ctm.conf

spell() { awk 'NR == FNR { word[$2] = $1; next } { for (i = 2; i <= NF; i++) $i = word[$i]; print }' lang/words.txt -; }
words() { lattice-best-path ark:- ark,t:- | spell; }
words_of_ctm() { sort -s -k 1,1 "$1" | awk '$1 != key { key = $1; printf "%s%s", (NR > 1 ? "\n" : ""), key } { printf " %s", $5 }'; }
logged() { sed -n 's/.*corr_id #\([0-9]*\) : /\1 /p' said | sort -s -n -k 1,1 | cut -d ' ' -f 2-; }

"${online[@]}" --max-batch-size=1100 --cuda-use-tensor-cores=true --cuda-worker-threads=12 \
  --cuda-decoder-copy-threads=4 --print-hypotheses --main-q-capacity=30000 --aux-q-capacity=400000 --beam=10 \
  --num-channels=4000 --lattice-beam=7 --max-active=10000 --frames-per-chunk=50 --acoustic-scale=1.0 \
  --iterations=2 --num-parallel-streaming-channels=7 "${model[@]}" $audio ark:unwritten 2>said
expect_equal "$(logged)" "$(printf '%s\n' "$expected" "$expected" | cut -d ' ' -f 2-)"
grep -A 1 'Latencies (s):' said | tail -n 1 | grep -E '\)(\s+[0-9.]+){4}$'
[ ! -e unwritten ] || fail 'lattices were written without --write-lattice'

# In real time, the run lasts at least as long as its audio.
start=$EPOCHREALTIME
"${online[@]}" --simulate-realtime=true --file-limit=1 --frames-per-chunk=10 --print-partial-hypotheses \
  --print-endpoints --endpoint.rule5.min-utterance-length=0.4 "${model[@]}" $audio ark:/dev/null 2>said
expect_between "$(awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { print end - start }')" \
  "$(wav-to-duration $audio ark,t:- | awk 'NR == 1 { print $2 }')" 1e9
grep 'corr_id #0 \[partial\] : [a-z]' said
grep 'corr_id #0 \[endpoint detected\]' said

"${online[@]}" --write-lattice --iterations=2 "${model[@]}" $audio ark:lat.ark
expect_equal "$(words <lat.ark | sort)" "$expected"
"${online[@]}" --write-lattice --lattice-postprocessor-rxfilename=ctm.conf "${model[@]}" $audio words.ctm
expect_equal "$(words_of_ctm words.ctm)" "$expected"
if [ -n "${STOCK_KALDI_BIN:-}" ]; then
  expect_equal "$("$STOCK_KALDI_BIN/lattice-best-path" ark:lat.ark ark,t:- | spell | sort)" "$expected"
fi

# One long recording: its words come at the same times whole, in segments and between endpoints.
python3 - data/test/wav.scp <<'END'
import sys, wave
with wave.open("long.wav", "wb") as whole, wave.open("empty.wav", "wb") as empty:
    for number, line in enumerate(open(sys.argv[1]).readlines()[:12]):
        with wave.open(line.split(None, 1)[1].strip()) as part:
            if number == 0:
                whole.setparams(part.getparams())
                empty.setparams(part.getparams())
            samples = part.readframes(part.getnframes())
            pause = samples[: part.getframerate() // 20] * 24
            whole.writeframes(samples + pause)
END
long=(--lattice-postprocessor-rxfilename=ctm.conf "${model[@]}" 'scp:echo long long.wav |')
"${offline[@]}" "${long[@]}" whole.ctm
expect_between "$(wc -l <whole.ctm)" 24 1000
expect_same_times() {  # CTM
  expect_equal "$(words_of_ctm "$1")" "$(words_of_ctm whole.ctm)"
  expect_between "$(paste whole.ctm "$1" | awk '{ gap = ($3 - $9) ^ 2; if (gap > most) most = gap } END { print sqrt(most) }')" 0 0.1
}
# Segments start on the whole recording's 30 ms frames. On others, a doubtful word may rightly differ.
"${offline[@]}" --segmentation --segment-length=4 --segment-overlap=1.6 "${long[@]}" segments.ctm
expect_same_times segments.ctm
endpoints=(--reset-on-endpoint --frames-per-chunk=6 --endpoint.rule2.min-trailing-silence=0.4)
"${offline[@]}" "${endpoints[@]}" "${long[@]}" endpoints.ctm
expect_same_times endpoints.ctm
"${online[@]}" --write-lattice "${endpoints[@]}" "${long[@]}" streamed.ctm
expect_same_file endpoints.ctm streamed.ctm
"${online[@]}" --write-lattice "${endpoints[@]}" "${long[@]}" ark:- | words >segments
expect_between "$(grep -c '^long-[0-9.]* ' segments)" 5 1000
expect_equal "$("${offline[@]}" --segmentation --segment-length=4 --iterations=2 "${long[@]}" ark:- | words |
  awk 'NR <= 3 { print $1 } { seen[$1]++ } END { print seen["long-0"] }')" $'long-0\nlong-3\nlong-6\n1'

# Pieces give one lattice under the recording's key, with the words and times of a search that runs all along.
"${offline[@]}" --piece-length=0 "${long[@]}" uncut.ctm
"${offline[@]}" --piece-length=0 "${long[@]}" ark:uncut.lat
"${offline[@]}" --piece-length=8 "${long[@]}" pieces.ctm
"${offline[@]}" --piece-length=8 "${long[@]}" ark:pieces.lat
expect_same_times uncut.ctm
expect_same_times pieces.ctm
if cmp -s uncut.lat pieces.lat; then fail 'the recording was not cut'; fi
expect_equal "$(words <pieces.lat)" "$(words <uncut.lat)"
num_frames() { lattice-best-path "ark:$1" ark:/dev/null ark,t:- | wc -w; }
expect_equal "$(num_frames pieces.lat)" "$(num_frames uncut.lat)"
for other in --piece-length=1 --segmentation --reset-on-endpoint; do
  expect_error --piece-length "${offline[@]}" --piece-length=8 $other "${long[@]}" ark:/dev/null
done

# At 22050 Hz a frame is 220 samples, not 10 ms. Taking it for that would put the last word 0.4 s late.
python3 - <<'END'
import wave
with wave.open("long.wav") as once, wave.open("longer.wav", "wb") as longer:
    longer.setparams(once.getparams())
    samples = once.readframes(once.getnframes())
    longer.writeframes(samples * (1 + 180 * once.getframerate() // once.getnframes()))
END
{ cat conf/mfcc.conf && printf '%s\n' --sample-frequency=22050 --allow-upsample=true --high-freq=4000; } >22050.conf
last_word_ends() {  # FLAG...
  "${offline[@]}" "$@" --lattice-postprocessor-rxfilename=ctm.conf "${model[@]}" 'scp:echo longer longer.wav |' - |
    awk 'END { print $3 + $4 }'
}
expect_between "$(echo "$(last_word_ends) $(last_word_ends --mfcc-config=22050.conf)" | awk '{ print $1 - $2 }')" -0.1 0.1

# Any number of readers gives the same file.
"${offline[@]}" --reader-threads=1 "${model[@]}" $audio ark:one.lat
"${offline[@]}" --reader-threads=5 "${model[@]}" $audio ark:five.lat
expect_same_file one.lat five.lat

# Streams wait for a channel, or are refused at their start.
crowd=(--print-hypotheses --num-channels=2 --num-parallel-streaming-channels=9 "${model[@]}" "$audio" ark:/dev/null)
"${online[@]}" "${crowd[@]}" 2>said
expect_equal "$(logged)" "$(cut -d ' ' -f 2- <<<"$expected")"
"${online[@]}" --wait-for-room=false "${crowd[@]}" 2>said
grep 'WARNING.*corr_id #.*--num-channels' said

"$CORTADO_BIN/../bench/live-calls" --use-gpu=optional --config=conf/online.conf --calls=40 --call-seconds=10 --speed=100 \
  "${model[@]}" $audio | grep '^36 calls ended.* 4 were abandoned'

# The streams that are said to fit fill the limit.
"${online[@]}" --report-memory --cuda-memory-limit=2G "${model[@]}" $audio ark:/dev/null >report
expect_between "$(awk '/once/ { once = $1 } /each open/ { each = $1 } /fit/ { print once + $1 * each / 1024 }' report)" 1950 2050

"${online[@]}" --print-hypotheses --max-channel-mem=4000 "${long[@]}" ark:/dev/null 2>said
grep 'WARNING.*corr_id #0.*--max-channel-mem' said
"${online[@]}" --print-hypotheses "${model[@]}" 'scp:echo empty empty.wav |' ark:/dev/null 2>said
grep 'corr_id #0 : *$' said
expect_error --max-channel-mem "${online[@]}" --max-channel-mem=0 "${model[@]}" $audio ark:/dev/null
expect_error --extra-right-context "${online[@]}" --extra-right-context=5 "${model[@]}" $audio ark:/dev/null
expect_error --endpoint.silence-phones "${online[@]}" --reset-on-endpoint --endpoint.silence-phones= \
  "${model[@]}" $audio ark:/dev/null
expect_error absent.wav "${online[@]}" "${model[@]}" 'scp:echo lost absent.wav |' ark:/dev/null

if [ -n "${KALDI_SERVER:-}" ]; then
  cp "$KALDI_SERVER" server
else
  compile -Wall -Wextra -Werror "$KALDI_ROOT/tests/clients/kaldi-server.cc" "$CORTADO_BIN/../lib/libcortado.a" -o server
fi
compute-mfcc-feats --config=conf/mfcc.conf $audio ark:- |
  nnet3-compute --use-gpu=no --frame-subsampling-factor=3 exp/final.mdl ark:- ark:scores.ark
./server --config=conf/online.conf "${model[@]}" lang/words.txt ctm.conf $audio ark:scores.ark served.ctm >served 2>server.log
if grep 'chain model' server.log; then fail 'the right settings drew a warning'; fi
for way in batches hypotheses batcher scores; do
  expect_equal "$(sed -n "s/^$way //p" served | sort)" "$expected"
done
expect_equal "$(sort -s -k 1,1 served.ctm | cut -d ' ' -f 1-5)" "$(sort -s -k 1,1 words.ctm | cut -d ' ' -f 1-5)"
./server --config=conf/online.conf --acoustic-scale=0.1 "${model[@]}" lang/words.txt ctm.conf $audio ark:scores.ark \
  served.ctm >served 2>server.log
grep -q '^WARNING.*chain model.*give --acoustic-scale' server.log
