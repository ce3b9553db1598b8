#!/usr/bin/env bash
# The decoders agree on what they warn of, and on channels and sample rates.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

"$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir . --test-utterances 1
model=(exp/final.mdl lang/HCLG.fst)
words() { lattice-best-path ark:- ark,t:-; }
read -r key speech <data/test/wav.scp

# Each decoder warns of the defaults that spoil a chain model, and only of those.
grep -v -e acoustic-scale -e subsampling conf/online.conf >plain.conf
warned_flags() { "$@" 2>&1 | sed -n 's/^WARNING.*chain model.*give \(--[a-z-]*\).*/\1/p' | xargs; }
for decoder in 'nnet3-latgen-faster MODEL ark:/dev/null' 'nnet3-latgen-faster-parallel MODEL ark:/dev/null' \
  'online2-wav-nnet3-latgen-faster --config=plain.conf MODEL ark:data/test/spk2utt scp:data/test/wav.scp' \
  batched-wav-nnet3-cuda{2,-online}' --use-gpu=no --config=plain.conf MODEL scp:data/test/wav.scp'; do
  read -ra command <<<"${decoder/MODEL/${model[*]}} ark:/dev/null"
  expect_equal "$(warned_flags "${command[@]}")" '--acoustic-scale --frame-subsampling-factor'
  expect_equal "$(warned_flags "${command[0]}" --acoustic-scale=1 "${command[@]:1}")" --frame-subsampling-factor
  expect_equal "$(warned_flags "${command[0]}" --{acoustic-scale,frame-subsampling-factor}=1 "${command[@]:1}")" ''
done

# Every decoder takes the first of two channels, and another rate only by its flag.
python3 - "$speech" <<'PYTHON'
import array, sys, wave
with wave.open(sys.argv[1]) as file:
    samples = array.array("h", file.readframes(file.getnframes()))
with wave.open("wide.wav", "wb") as file:
    file.setparams((2, 2, 16000, 0, "NONE", ""))
    file.writeframes(array.array("h", (value for sample in samples for value in (sample, 0, sample, 0))))
PYTHON
echo "$key wide.wav" >wide.scp
cat conf/mfcc.conf - <<<--allow-downsample >down.conf
for decoder in 'online2-wav-nnet3-latgen-faster MODEL ark:data/test/spk2utt' 'batched-wav-nnet3-cuda2 --use-gpu=no MODEL' \
  'batched-wav-nnet3-cuda-online --use-gpu=no --write-lattice --iterations=1 --simulate-realtime=false MODEL'; do
  read -ra command <<<"${decoder/MODEL/--config=conf/online.conf ${model[*]}} scp:wide.scp"
  expect_error --allow-downsample "${command[@]}" ark:/dev/null
  expect_equal "$("${command[0]}" --mfcc-config=down.conf "${command[@]:1}" ark:- | words)" "$(words <exp/lat.ark)"
done
for program in compute-{mfcc,fbank,plp,spectrogram}-feats; do
  expect_error "$key" "$program" --sample-frequency=8000 scp:wide.scp ark:/dev/null
  expect_equal "$($program --sample-frequency=8000 --allow-downsample --channel=1 scp:wide.scp ark:- | feat-to-len ark:- ark,t:-)" \
    "$key 180"
done
expect_equal "$(compute-kaldi-pitch-feats --sample-frequency=8000 --allow-downsample scp:wide.scp ark:- | feat-to-len ark:- ark,t:-)" \
  "$key 180"

# A permissive table skips a recording at another rate, and goes on.
{ echo 'a-wide wide.wav' && head -n 1 data/test/wav.scp; } >mixed.scp
for program in compute-{mfcc,kaldi-pitch}-feats; do
  expect_error a-wide "$program" --sample-frequency=8000 scp:mixed.scp ark:/dev/null
  expect_equal "$($program --sample-frequency=8000 scp,p:mixed.scp ark:- 2>said | feat-to-len ark:- ark,t:- | cut -d ' ' -f 1)" "$key"
  grep 'WARNING.*a-wide.*16000' said
done

# A pitch config means nothing until --add-pitch asks for pitch.
decode=(batched-wav-nnet3-cuda2 --use-gpu=no --config=conf/online.conf --online-pitch-config=absent.conf)
expect_equal "$("${decode[@]}" --add-pitch=false "${model[@]}" scp:data/test/wav.scp ark:- | words)" "$(words <exp/lat.ark)"
expect_error absent.conf "${decode[@]}" --add-pitch=true "${model[@]}" scp:data/test/wav.scp ark:/dev/null
