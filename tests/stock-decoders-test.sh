#!/usr/bin/env bash
# Batched and looped decoding of features, and online pitch, give stock Kaldi's numbers.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/stock.sh
. "$KALDI_ROOT/tests/stock.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"
# shellcheck source=tests/random-model.sh
. "$KALDI_ROOT/tests/random-model.sh"

expect_same_costs() {  # TOLERANCE DECODER ARGUMENT...
  for toolkit in command stock; do
    $toolkit "$2" "${chain_flags[@]}" "${@:3}" ark:- 2>$toolkit.log | best_costs >$toolkit.costs
  done
  expect_equal "$(cut -d ' ' -f 1 command.costs)" "$(cut -d ' ' -f 1 stock.costs)"
  expect_between "$(relative_gap command.costs stock.costs)" 0 "$1"
}
expect_same_line() {  # PATTERN
  expect_equal "$(grep -o "$1" command.log)" "$(grep -o "$1" stock.log || echo 'a line that stock prints')"
}

make_data 6 data
printf '%s\n' --sample-frequency=8000 --dither=0 >mfcc.conf
compute-mfcc-feats --config=mfcc.conf scp:data/wav.scp ark:feats.ark
subsample-feats --n=10 ark:feats.ark ark:- | select-feats 1-4 ark:- ark,scp:online.ark,online.scp
sed -i 3d online.scp
awk '{ print $1, "[", NR, "1 -2 5 ]" }' data/utt2spk >whole.ark
make_random_model adapted 13 4
online=(--online-ivectors=scp:online.scp --online-ivector-period=10)
inputs=(adapted.mdl loop.fst ark:feats.ark)
expect_same_costs 1e-4 nnet3-latgen-faster-looped "${online[@]}" --extra-left-context-initial=6 "${inputs[@]}"
expect_same_line 'Done .*'
expect_same_costs 1e-4 nnet3-latgen-faster-looped --ivectors=ark:whole.ark --frames-per-chunk=50 "${inputs[@]}"
# With this much context, it no longer matters that stock starts the last chunk early.
batch=(nnet3-latgen-faster-batch --use-gpu=no --num-threads=2 --extra-left-context=30 --extra-left-context-initial=0)
expect_same_costs 1e-4 "${batch[@]}" --ivectors=ark:whole.ark --determinize-lattice=false "${inputs[@]}"
expect_same_costs 1e-4 "${batch[@]}" "${online[@]}" --frames-per-chunk=40 "${inputs[@]}"
expect_same_line 'Done .*'
expect_same_line 'Overall likelihood per frame was .....'

audio=(--sample-frequency=8000 scp:data/wav.scp)
first_pass=(--frames-per-chunk=10 --simulate-first-pass-online)
features=(compute-and-process-kaldi-pitch-feats --delta-pitch-noise-stddev=0)
expect_agreement 0.02 compute-kaldi-pitch-feats "${first_pass[@]}" "${audio[@]}"
expect_agreement 0.02 compute-kaldi-pitch-feats "${first_pass[@]}" --max-frames-latency=20 "${audio[@]}"
expect_agreement 0.02 compute-kaldi-pitch-feats --frames-per-chunk=7 --recompute-frame=50 "${audio[@]}"
expect_agreement 0.02 compute-kaldi-pitch-feats --nccf-ballast-online "${audio[@]}"
expect_agreement 0.02 "${features[@]}" "${audio[@]}"
expect_agreement 0.02 "${features[@]}" "${first_pass[@]}" --normalization-right-context=10 --delay=5 "${audio[@]}"

make_random_model tonal 16
printf '%s\n' --sample-frequency=8000 --delta-pitch-noise-stddev=0 --normalization-right-context=25 >pitch.conf
for mode in true false; do
  expect_same_costs 1e-3 online2-wav-nnet3-latgen-faster --online=$mode --mfcc-config=mfcc.conf --add-pitch \
    --online-pitch-config=pitch.conf tonal.mdl loop.fst ark:data/spk2utt scp:data/wav.scp
done
