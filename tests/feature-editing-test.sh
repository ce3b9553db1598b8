#!/usr/bin/env bash
# The programs that edit audio and features, on cases with known answers and on bad input.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

python3 - <<'PYTHON'
import array, wave
def write(name, rate, samples):
    with wave.open(name, "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(array.array("h", samples))
write("click.wav", 8000, [1000, 0, 0, -2000, 0])
write("echo.wav", 8000, [0, 16384, 8192])
write("silence.wav", 8000, [0] * 5)
write("wide.wav", 16000, [1] * 5)
PYTHON
samples() { od -An -v -td2 -j44 | xargs; }
expect_equal "$(wav-reverberate --impulse-response=echo.wav --volume=2 click.wav - | samples)" '1000 500 0 -2000 -1000'
expect_equal "$(wav-reverberate --impulse-response=echo.wav silence.wav - | samples)" '0 0 0 0 0'
expect_equal "$(wav-reverberate --duration=0.001 click.wav - | samples)" '1000 0 0 -2000 0 1000 0 0'
expect_equal "$(wav-reverberate --additive-signals=click.wav --snrs=20 --start-times=0 --volume=1 click.wav - | samples)" \
  '1100 0 0 -2200 0'
expect_error --snrs wav-reverberate --additive-signals=click.wav,click.wav --snrs=1 --start-times=0,0 click.wav out.wav
expect_error --start-times wav-reverberate --additive-signals=click.wav --snrs=1 --start-times=-1 click.wav out.wav
expect_error wide.wav wav-reverberate --additive-signals=wide.wav --snrs=1 --start-times=0 click.wav out.wav
expect_error echo.wav wav-reverberate --impulse-response=echo.wav --rir-channel=1 click.wav out.wav
expect_error --impulse-response wav-reverberate --multi-channel-output click.wav out.wav
expect_error --extra-silence-length extend-wav-with-silence --extra-silence-length=-1 click.wav out.wav
[ ! -e out.wav ] || fail 'a refused command wrote audio'
expect_equal "$(extend-wav-with-silence --extra-silence-length=0.5 click.wav - | wc -c)" $((44 + 2 * 4005))

printf 'u [ 0 1 2 3 4 5 6 7 8 9 10 11 ]\n' >feats.ark
expect_equal "$(select-feats 11-9,10-11,0 ark:feats.ark ark,t:- | xargs)" 'u [ 11 10 9 10 11 0 ]'
expect_error 'no column 12' select-feats 3-12 ark:feats.ark ark:/dev/null
for selection in 1- 1,,2 1-2-3 x; do expect_error 0-12,15 select-feats $selection ark:feats.ark ark:/dev/null; done
printf '[ 1 2\n 3 4 ]\n' >two.mat
echo '[ 5 ]' >one.mat
expect_equal "$(concat-feats --binary=false 'two.mat[1:1]' two.mat - | xargs)" '[ 3 4 1 2 3 4 ]'
expect_error one.mat concat-feats two.mat one.mat out.mat
expect_error 'two rows' modify-cmvn-stats 0 ark:feats.ark ark:/dev/null
expect_error 'dimension 1' modify-cmvn-stats 1 'scp:echo s two.mat |' ark:/dev/null
