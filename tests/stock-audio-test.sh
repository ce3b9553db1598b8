#!/usr/bin/env bash
# The programs that edit audio and features give stock Kaldi's results.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/stock.sh
. "$KALDI_ROOT/tests/stock.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"

make_data 4 data
read -r _ speech <data/wav.scp
python3 - <<'PYTHON'
import array, math, random, wave
random.seed(1)
def write(name, count, sample):
    with wave.open(name, "wb") as file:
        file.setparams((2, 2, 8000, 0, "NONE", ""))
        file.writeframes(array.array("h", (int(sample(i, c)) for i in range(count) for c in (0, 1))))
# Stock mixes a spectrum's two real bins, so the response has nothing at 0 Hz or 4000 Hz.
taps = [[20000 if i == 30 + 9 * c else int(random.gauss(0, 900) * math.exp(-i / 400)) for i in range(1498)] + [0, 0] for c in (0, 1)]
write("room.wav", 1500, lambda i, c: taps[c][i] - taps[c][i - 2])
write("noise.wav", 5000, lambda i, c: random.gauss(0, 300 + 2000 * c))
PYTHON

# Stock truncates samples, and Cortado rounds them.
expect_same_audio() {  # COMMAND...
  "$@" ours.wav
  stock "$@" stock.wav
  expect_same_file <(head -c 44 ours.wav) <(head -c 44 stock.wav)
  expect_between "$(paste <(od -An -v -td2 -w2 ours.wav) <(od -An -v -td2 -w2 stock.wav) |
    awk '($1 - $2) ^ 2 > most { most = ($1 - $2) ^ 2 } END { print most + 0 }')" 0 1
}
noises=('--additive-signals=noise.wav,wav-reverberate --duration=1.3 --input-wave-channel=1 noise.wav - |,noise.wav'
  '--snrs=10,-2.5,0' '--start-times=0,0.9,99')
expect_same_audio wav-reverberate --impulse-response=room.wav "$speech"
expect_same_audio wav-reverberate --impulse-response=room.wav --rir-channel=1 --shift-output=false "$speech"
expect_same_audio wav-reverberate --impulse-response=room.wav "${noises[@]}" --duration=1.1 "$speech"
expect_same_audio wav-reverberate "${noises[@]}" --volume=0.3 --duration=7 "$speech"
expect_same_audio wav-reverberate --impulse-response=room.wav --multi-channel-output --normalize-output=false \
  --additive-signals=noise.wav --snrs=20 --start-times=0.2 "$speech"
expect_same_audio wav-reverberate --additive-signals=noise.wav --noise-channel=1 --snrs=20 --start-times=0.2 "$speech"
expect_same_audio extend-wav-with-silence "$speech"
expect_same_audio extend-wav-with-silence --extra-silence-length=0.33 --silence-extract-length=0.0314 noise.wav
expect_equal "$(extend-wav-with-silence scp:data/wav.scp ark:- | stock wav-to-duration ark:- ark,t:-)" \
  "$(stock extend-wav-with-silence scp:data/wav.scp ark:- | stock wav-to-duration ark:- ark,t:-)"

compute-mfcc-feats --sample-frequency=8000 scp:data/wav.scp ark:- | copy-feats --compress ark:- ark,scp:feats.ark,feats.scp
compute-cmvn-stats scp:feats.scp ark:cmvn.ark
matrix-sum-rows scp:feats.scp ark,scp:sums.ark,sums.scp
sed -i 2d sums.scp
expect_agreement 1e-6 select-feats 12,0-3,7-5,2 scp:feats.scp
expect_agreement 1e-6 shift-feats --shift=2 scp:feats.scp
expect_agreement 1e-6 shift-feats --shift=-1000 scp:feats.scp
expect_agreement 1e-6 append-vector-to-feats scp:feats.scp scp:sums.scp
expect_agreement 1e-6 modify-cmvn-stats 0:11:12 ark:cmvn.ark
expect_agreement 1e-6 modify-cmvn-stats --convert-to-mean-and-var ark:cmvn.ark
awk '{ print $1, NR < 3 ? "b" : NR, "A" } END { print "absent 3 B" }' feats.scp >sides
expect_agreement 1e-6 compute-cmvn-stats-two-channel --quieter-channel-weight=0.2 sides scp:feats.scp
mapfile -t files < <(cut -d ' ' -f 2 feats.scp)
read -r _ sum <sums.scp
for command in "concat-feats ${files[*]}" "shift-feats --shift=-1 ${files[0]}" "append-vector-to-feats ${files[0]} $sum" \
  "paste-feats --length-tolerance=999 ${files[*]}"; do
  read -ra words <<<"$command"
  "${words[0]}" --binary=false "${words[@]:1}" ours.txt
  stock "${words[0]}" --binary=false "${words[@]:1}" stock.txt
  expect_between "$(relative_gap ours.txt stock.txt)" 0 1e-6
  expect_same_file <(matrix-dim ours.txt) <(stock matrix-dim stock.txt)
done
expect_same_file <(matrix-dim scp:feats.scp) <(stock matrix-dim scp:feats.scp)
