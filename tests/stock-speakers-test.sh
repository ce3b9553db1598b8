#!/usr/bin/env bash
# Voice activity, i-vectors, x-vector examples, LDA, PLDA, error rates and clusters are stock
# Kaldi's, and each toolkit reads the other's models.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/stock.sh
. "$KALDI_ROOT/tests/stock.sh"

# 12 speakers with 3 to 7 utterances each, as vectors and as frames, in two recordings.
python3 - <<'END'
import random
rng = random.Random(0)
out = {name: open(name, "w") for name in "vectors feats utt2spk spk2utt reco2utt trials".split()}
def around(centre, spread):
    return [rng.gauss(value, spread * (1 + d / 3)) for d, value in enumerate(centre)]
keys = []
for speaker in "abcdefghijkl":
    centre, own = around([3] * 6, 1), [f"{speaker}{n}" for n in range(rng.randint(3, 7))]
    print(speaker, *own, file=out["spk2utt"])
    for key in own:
        print(key, speaker, file=out["utt2spk"])
        print(key, "[", *around(centre, 0.8), "]", file=out["vectors"])
        rows = [around(centre[:3], 2) for _ in range(rng.randint(40, 80))]
        print(key, "[", "\n".join(f"{a} {a + b} {c}" for a, b, c in rows), "]", file=out["feats"])
    keys += own
print("one", *keys[:45], "\ntwo", *keys[45:], file=out["reco2utt"])
print(*(f"{a} {b}" for a in "abcdefghijklz" for b in keys), sep="\n", file=out["trials"])
END
# Both toolkits run the command, with a text file as its last argument.
expect_file_agreement() {  # TOLERANCE COMMAND...
  "${@:2}" ours.txt
  stock "${@:2}" stock.txt
  expect_between "$(relative_gap ours.txt stock.txt)" 0 "$1"
}

expect_agreement 0 compute-vad --vad-energy-threshold=1 ark:feats
expect_agreement 0 compute-vad --vad-energy-threshold=4.5 --vad-energy-mean-scale=0.2 --vad-frames-context=2 \
  --vad-proportion-threshold=0.4 --omit-unvoiced-utts ark:feats
mv ours.txt vad
expect_agreement 1e-6 select-voiced-frames ark:feats ark:vad

printf '%s\n' 'a0 1 9 5 30 0' 'a0 0 8 70 35 0' 'a0 0 8 0 99 0' 'b1 0 8 2 20 1' >ranges
grep -e a0 -e b1 <(copy-feats ark:feats ark,scp:feats.ark,-) >two.scp
nnet3-xvector-get-egs --num-pdfs=3 ranges scp:two.scp ark:ours.{0,1}
stock nnet3-xvector-get-egs --num-pdfs=3 ranges scp:two.scp ark:stock.{0,1}
for archive in 0 1; do expect_same_file {ours,stock}.$archive; done

# Builds of stock may lack the fgmm programs, so these start from a diagonal GMM, as stock's do.
gmm-global-init-from-feats --num-gauss=4 --num-iters=4 ark:feats 0.dubm
gmm-global-to-fgmm 0.dubm 0.ubm
gmm-gselect --n=2 0.dubm ark:feats ark:selection
fgmm-global-acc-stats --weights=ark:vad 0.ubm ark:feats full.acc
stock gmm-global-acc-stats --weights=ark:vad 0.dubm ark:feats diagonal.acc
stock gmm-global-est --binary=false 0.dubm diagonal.acc stock.dubm
fgmm-global-est --binary=false 0.ubm 'fgmm-global-sum-accs --binary=false - full.acc full.acc |' 1.ubm
fgmm-global-to-gmm --binary=false 1.ubm ours.dubm
expect_between "$(relative_gap ours.dubm stock.dubm)" 0 1e-4
expect_equal "$(fgmm-global-info 1.ubm)" "$(stock gmm-global-info stock.dubm)"
fgmm-global-gselect-to-post --min-post=0.02 0.ubm ark:feats ark:selection ark,t:post
stock gmm-global-gselect-to-post --min-post=0.02 0.dubm ark:feats ark:selection ark,t:stock.post
expect_between "$(relative_gap post stock.post)" 0 1e-4

stock ivector-extractor-init --use-weights=false --ivector-dim=5 1.ubm 0.ie
ivector-extractor-acc-stats 0.ie ark:feats ark:post ie.acc
ivector-extractor-est 0.ie ie.acc 1.ie
expect_file_agreement 1e-6 ivector-extractor-copy --binary=false 1.ie
expect_agreement 1e-4 ivector-extract --num-threads=2 1.ie ark:feats ark:post
expect_agreement 1e-4 ivector-extract --acoustic-weight=0.5 --max-count=130 --spk2utt=ark:spk2utt 1.ie ark:feats ark:post

expect_file_agreement 1e-6 ivector-mean ark:vectors
mv ours.txt mean
expect_file_agreement 1e-6 vector-scale --scale=-2 mean
expect_agreement 1e-6 vector-scale --scale=3 ark:vectors
expect_agreement 1e-6 ivector-subtract-global-mean ark:vectors
expect_agreement 1e-6 ivector-subtract-global-mean mean ark:vectors
expect_agreement 1e-6 ivector-normalize-length ark:vectors
expect_agreement 1e-6 ivector-normalize-length --scaleup=false ark:vectors
expect_agreement 1e-6 ivector-mean ark:spk2utt ark:vectors
expect_agreement 0 ivector-mean ark:spk2utt ark:vectors ark:speakers
mv ours.txt counts
expect_file_agreement 1e-6 ivector-compute-dot-products trials ark:speakers ark:vectors

# A direction's sign is arbitrary, so transforms and models are compared by their scores.
for toolkit in command stock; do
  $toolkit ivector-compute-lda --dim=4 --total-covariance-factor=0.3 --covariance-floor=0.2 ark:vectors ark:utt2spk lda
  ivector-compute-dot-products trials "ark:transform-vec lda ark:"{speakers,vectors}" ark:- |" $toolkit.lda
  $toolkit ivector-compute-plda --num-em-iters=4 ark:spk2utt ark:vectors $toolkit.plda
  $toolkit ivector-copy-plda --binary=false --smoothing=0.2 $toolkit.plda $toolkit.smoothed
  $toolkit ivector-adapt-plda --mean-diff-scale=0.5 $toolkit.plda 'ark:head -25 vectors | vector-scale --scale=1.2 ark:- ark:- |' \
    $toolkit.adapted
done
expect_between "$(relative_gap {command,stock}.lda)" 0 1e-5
expect_agreement 1e-6 transform-vec lda ark:vectors
expect_agreement 1e-6 ivector-transform lda ark:vectors
for model in plda smoothed adapted; do
  stock ivector-plda-scoring command.$model ark:speakers ark:vectors trials ours.txt
  ivector-plda-scoring stock.$model ark:speakers ark:vectors trials stock.txt
  expect_between "$(relative_gap ours.txt stock.txt)" 0 1e-5
done
for flag in --normalize-length=false --simple-length-normalization --num-utts=ark:counts; do
  expect_file_agreement 1e-5 ivector-plda-scoring $flag stock.plda ark:speakers ark:vectors trials
done
for digits in 0 1 5; do  # Few digits give ties.
  awk -v form="%.${digits}f %starget\n" '{ printf form, $3, index($2, $1) ? "" : "non" }' ours.txt >labelled
  compute-eer labelled >ours.eer
  stock compute-eer labelled >stock.eer
  expect_same_file {ours,stock}.eer
done

for energy in 1 0.1 0.7; do
  expect_agreement 1e-4 ivector-plda-scoring-dense --target-energy=$energy stock.plda ark:reco2utt ark:vectors
done
awk '{ for (i = 1; i <= NF; i++) if ($i ~ /^-?[0-9]/) $i = int($i); print }' ours.txt >tied
mv ours.txt scores
printf '%s\n' 'one 3' 'two 2' >num_speakers
known=--reco2num-spk-rspecifier=ark:num_speakers
for flags in '' --threshold=-1 '--read-costs --threshold=-2' $known "$known --max-spk-fraction=0.4" \
  --first-pass-max-utterances=20 "$known --first-pass-max-utterances=40"; do
  # shellcheck disable=SC2086  # Some are two flags.
  for table in scores tied; do expect_agreement 0 agglomerative-cluster $flags ark:$table ark:reco2utt; done
done
