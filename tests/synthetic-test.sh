#!/usr/bin/env bash
# The synthetic recipe recognises its test set, and every decoder agrees on its model.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

"$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir 'the run'
cd 'the run'
expect_between "$(awk '/^%WER/ { print $2 }' exp/wer)" 0 3

words() { lattice-best-path ark:- ark,t:-; }
expected=$(words <exp/lat.ark)
model=(exp/final.mdl lang/HCLG.fst)
batched=(batched-wav-nnet3-cuda2 --use-gpu=optional --config=conf/online.conf)
online=(online2-wav-nnet3-latgen-faster --config=conf/online.conf)
audio=scp:data/test/wav.scp

compute-mfcc-feats --config=conf/mfcc.conf $audio ark:feats.ark
expect_equal "$(nnet3-latgen-faster --acoustic-scale=1 --frame-subsampling-factor=3 \
  "${model[@]}" ark:feats.ark ark:- | words)" "$expected"
expect_equal "$(nnet3-compute --use-gpu=optional --frame-subsampling-factor=3 exp/final.mdl ark:feats.ark ark:- |
  latgen-faster-mapped --acoustic-scale=1 --determinize-lattice=false "${model[@]}" ark:- ark:- |
  words)" "$expected"
expect_equal "$("${online[@]}" "${model[@]}" ark:data/test/spk2utt $audio ark:- | words)" "$expected"
expect_equal "$("${batched[@]}" --max-batch-size=3 --iterations=2 --use-online-features \
  --determinize-lattice=false "${model[@]}" $audio ark:- | words)" "$expected"
expect_equal "$("${batched[@]}" --file-limit=2 "${model[@]}" $audio ark:- | words)" \
  "$(head -n 2 <<<"$expected")"

# An endpoint after 0.4 s leaves time for one word, or the start of a second.
expect_between "$("${online[@]}" --do-endpointing --endpoint.rule5.min-utterance-length=0.4 \
  "${model[@]}" ark:data/test/spk2utt $audio ark:- | words | awk '{ n += NF - 1 } END { print n / NR }')" 1 2

echo --word-boundary-rxfilename=lang/word_boundary.int >ctm.conf
"${batched[@]}" --lattice-postprocessor-rxfilename=ctm.conf --word-symbol-table=lang/words.txt \
  "${model[@]}" $audio words.ctm
expect_equal "$(awk '$1 != key { key = $1; printf "%s%s", (NR > 1 ? "\n" : ""), key } { printf " %s", $5 }' \
  words.ctm)" "$(cat exp/heard.txt)"
expect_error --lattice-postprocessor-rxfilename "${batched[@]}" "${model[@]}" $audio words.ctm

# Audio shorter than a frame harms no other; what precedes a fault is written.
first=$(head -n 1 data/test/wav.scp)
printf 'tiny test-0000 0 0.01\n' | extract-segments --min-segment-length=0 $audio - ark,scp:tiny.ark,tiny.scp
expect_equal "$("${batched[@]}" "${model[@]}" scp:<(cat tiny.scp - <<<"$first") ark:- | words)" \
  "$(head -n 1 <<<"$expected")"
printf '%s\nlost absent.wav\n' "$first" >broken.scp
expect_error absent.wav "${batched[@]}" "${model[@]}" scp:broken.scp ark:before.ark
expect_equal "$(words <before.ark)" "$(head -n 1 <<<"$expected")"

# Parts that do not belong together, and files that are cut short.
expect_error exp/final.mdl batched-wav-nnet3-cuda2 --use-gpu=no "${model[@]}" $audio ark:/dev/null
printf '0 0 999 1\n0\n' | fstcompile >other.fst
expect_error other.fst "${batched[@]}" exp/final.mdl other.fst $audio ark:/dev/null
expect_error other.fst nnet3-latgen-faster exp/final.mdl other.fst ark:feats.ark ark:/dev/null
expect_error test-0000 nnet3-compute --use-gpu=no exp/final.mdl 'ark:add-deltas ark:feats.ark ark:- |' ark:/dev/null
for file in exp/final.mdl lang/HCLG.fst lang/den.fst exp/cegs.ark; do
  head -c "$(($(wc -c <$file) / 2 + 1))" $file >"cut.${file#*/}"
done
expect_error cut.final.mdl "${batched[@]}" cut.final.mdl lang/HCLG.fst $audio ark:/dev/null
expect_error cut.HCLG.fst "${online[@]}" exp/final.mdl cut.HCLG.fst ark:data/test/spk2utt $audio ark:/dev/null
expect_error cut.den.fst nnet3-chain-train --use-gpu=no exp/0.raw cut.den.fst ark:exp/cegs.ark out.raw
expect_error cut.cegs.ark nnet3-chain-train --use-gpu=no exp/0.raw lang/den.fst ark:cut.cegs.ark out.raw
[ ! -e out.raw ] || fail 'a failed training job wrote a model'

# Merging by language names each minibatch's output after its own.
nnet3-chain-copy-egs ark:exp/cegs.ark ark,scp:egs.ark,egs.scp
awk 'NR <= 2 { print $1 "?lang=" (NR == 1 ? "en" : "fr"), $2 }' egs.scp >languages.scp
expect_equal "$(nnet3-chain-merge-egs --multilingual-eg --minibatch-size=1 scp:languages.scp ark,t:- |
  grep -ao '<NnetChainSup> [^ ]*' | cut -d ' ' -f 2)" $'output-en\noutput-fr'
