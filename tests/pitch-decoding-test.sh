#!/usr/bin/env bash
# The decoders of audio hear the pitch that compute-and-process-kaldi-pitch-feats gives, and the
# decoders of features agree with them.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"
# shellcheck source=tests/random-model.sh
. "$KALDI_ROOT/tests/random-model.sh"
link_steps

expect_same_costs() {  # FILE FILE
  expect_between "$(join -a 1 -a 2 "$1" "$2" | awk '{ gap += NF == 3 ? ($2 - $3) ^ 2 : 1 } END { print NR == 4 ? gap : 1 }')" 0 1e-4
}
features() {  # PITCH-FLAG...
  compute-and-process-kaldi-pitch-feats --config=pitch.conf "$@" scp:data/wav.scp ark:- |
    paste-feats --length-tolerance=5 ark:mfcc.ark ark:- ark:-
}

make_data 4 data
echo --sample-frequency=8000 >mfcc.conf
printf '%s\n' --sample-frequency=8000 --normalization-right-context=20 --delay=3 --add-raw-log-pitch >pitch.conf
compute-mfcc-feats --config=mfcc.conf scp:data/wav.scp ark:mfcc.ark
mkdir -p exp graph lang/phones
make_random_model exp/final 17
cp loop.fst graph/HCLG.fst
printf '%s\n' '<eps> 0' 'a 1' 'b 2' 'c 3' >graph/words.txt
echo 1 >lang/phones/silence.csl
echo 3 >exp/frame_subsampling_factor
echo --norm-means=false >exp/cmvn_opts
steps/online/nnet3/prepare_online_decoding.sh --mfcc-config mfcc.conf --add-pitch true --online-pitch-config pitch.conf \
  --graph graph lang exp folder

decode=("${chain_flags[@]}" exp/final.mdl loop.fst)
of_audio=(--use-gpu=no --mfcc-config=mfcc.conf --add-pitch --online-pitch-config=pitch.conf "${decode[@]}" scp:data/wav.scp)
features | nnet3-latgen-faster-batch --use-gpu=no "${decode[@]}" ark:- ark:- | best_costs >whole
expect_same_costs whole <(batched-wav-nnet3-cuda2 "${of_audio[@]}" ark:- | best_costs)
features --frames-per-chunk=10 --simulate-first-pass-online >first-pass.ark
nnet3-latgen-faster-looped-parallel --num-threads=2 "${decode[@]}" ark:first-pass.ark ark:- ark,t:words | best_costs >streamed
expect_same_costs streamed <(batched-wav-nnet3-cuda-online --write-lattice --iterations=1 --simulate-realtime=false \
  "${of_audio[@]}" ark:- | best_costs | sort)
! cmp -s whole streamed || fail 'the first pass must differ from the whole'

# A model folder, and the same in Vosk's older layout.
mkdir vosk
cp exp/final.mdl graph/* {mfcc,pitch}.conf vosk
read -r _ speech <data/wav.scp
expect_equal "$(cortado-transcribe --use-gpu=no folder "$speech")" "$(head -n 1 words | int2sym.pl -f 2- graph/words.txt | cut -d ' ' -f 2-)"
[ -n "$(cortado-transcribe --use-gpu=no vosk "$speech")" ] || fail "Vosk's layout gave no words"

# The libraries and the server give words and no costs. So this network hears "b" where the pitch is
# above its local mean, and "c" where it is below.
mkdir data/test
cp data/wav.scp data/test
cp -r folder exp/model
printf '%s\n' '[ 0 -1000' '0 -1000' '500 0' '0 -1000' '-500 0' '0 -1000 ]' >signs.mat
nnet3-init - - <<CONFIG | nnet3-am-init gmm.mdl - exp/model/final.mdl
input-node name=input dim=17
dim-range-node name=pitch input-node=input dim-offset=14 dim=1
component name=signs type=FixedAffineComponent matrix=signs.mat
component-node name=signs component=signs input=pitch
output-node name=output input=signs
CONFIG
heard() {  # FEATURES-RSPECIFIER
  nnet3-latgen-faster-looped "${chain_flags[@]}" exp/model/final.mdl loop.fst "$1" ark:/dev/null ark,t:- |
    int2sym.pl -f 2- graph/words.txt
}
heard ark:first-pass.ark >exp/heard.txt
[ "$(features | heard ark:-)" != "$(cat exp/heard.txt)" ] || fail 'the words must tell the first pass from the whole'
expect_equal "data-0000 $(cortado-transcribe --use-gpu=no exp/model "$speech")" "$(head -n 1 exp/heard.txt)"
python3 -B "$KALDI_ROOT/tests/clients/same_words.py"

echo --frame-shift=15 >other.conf
expect_error other.conf cortado-transcribe --online-pitch-config="$PWD/other.conf" folder "$speech"
expect_error 'dimension 17' cortado-transcribe --add-pitch=false folder "$speech"
expect_error --frames-per-chunk compute-kaldi-pitch-feats --simulate-first-pass-online scp:data/wav.scp ark:/dev/null
expect_error data-0000 nnet3-latgen-faster-batch --use-gpu=no "${decode[@]}" ark:mfcc.ark ark:/dev/null
expect_error cut.ark nnet3-latgen-faster-batch --use-gpu=no "${decode[@]}" \
  "ark:head -c -9 first-pass.ark >cut.ark; cat cut.ark |" ark:before.ark
expect_equal "$(best_costs <before.ark | wc -l)" 3
