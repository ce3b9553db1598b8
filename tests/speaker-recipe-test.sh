#!/usr/bin/env bash
# egs/librispeech_speakers learns to tell synthetic voices apart, resumes, and refuses bad input.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$KALDI_ROOT/egs/synthetic/s5/local python3 - <<'END'
import array, pathlib, random, wave
from make_speech import RATE, VOWELS, vowel

rng = random.Random(0)
for reader in range(12):
    folder = pathlib.Path("test" if reader % 3 == 1 else "train", str(reader), "chapter")
    folder.mkdir(parents=True)
    for number in range(6):
        sounds = (vowel(v, 30 + 4 * reader, 0.8 + reader / 30, rng) for v in rng.sample(VOWELS, 5))
        samples = [s + rng.uniform(-30, 30) for sound in sounds for s in sound + [0] * 500]
        with wave.open(str(folder / f"{number}.wav"), "wb") as audio:
            audio.setparams((1, 2, RATE, 0, "NONE", ""))
            audio.writeframes(array.array("h", map(round, samples)))
END
# shellcheck disable=SC2016  # No shell may expand it.
work='run "1" $(false)'
recipe=("$KALDI_ROOT/egs/librispeech_speakers/s5/run.sh" --use-gpu no --nj 1 --width 16 --epochs 30
  --train train --test test --dir "$work")

"${recipe[@]}" 2>log >results
# A guess among 24 speakers has the log-probability -3.2.
expect_between "$(sed -n 's/.*log-probability \(.*\)\.$/\1/p' log)" -2 0
expect_equal "$(cut -d ' ' -f 3- results)" "$(printf '[ 60 target, 216 nontarget ] %s\n' plda cosine)"
expect_between "$(awk '/plda/ { print $2 }' results)" 0 15

# Training goes on from its last whole iteration, to the same model.
mv "$work/exp/xvector/final.raw" first.raw
rm "$work/exp/xvector/log/train.5.log"
mkdir "$work/exp/xvector/log/train.5.log"
expect_script_error train.5.log "${recipe[@]}"
rmdir "$work/exp/xvector/log/train.5.log"
"${recipe[@]}" 2>resumed >again
grep -q 'resuming after 5 of 8' resumed
expect_equal "$(sed -n 's/^\[[0-9]*\] .* //p' resumed)" exp/xvector
expect_same_file "$work/exp/xvector/final.raw" first.raw
expect_same_file again results

expect_script_error 'is in both' "${recipe[@]}" --test train --dir both
expect_script_error 'folder above the readers' "${recipe[@]}" --train train/0 --dir deep
expect_script_error 'too few for --width 200' "${recipe[@]}" --width 200 --dir wide
