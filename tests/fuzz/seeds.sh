# shellcheck shell=bash
# Sourced after lib.sh. Writes a tiny valid file of each kind, in both of its
# forms, to seeds/TARGET.

seed_tables() {
  printf 'a 1 2 3\nb 4\n' | tee lists | copy-int-vector ark:- ark:lists.bin
  printf 'a [ 1 0.5 2 0.5 ] [ 3 1 ]\n' | tee posteriors | scale-post ark:- 1 ark:posteriors.bin
  printf 'a 1 2 ; 3 4\nb 5 6\n' >pairs
  printf 'a rec 0.5 1.5\nb rec 2 -1 1\n' >segments
  printf '<eps> 0\nyes 1\nno 2\n' >words
  printf '1 nonword\n2 begin\n3 end\n' >boundaries
  printf 'a x.ark:12[0:3,1:2]\nb cat x |\n' >scp
  printf 'ark,scp,t:a,b' >specifier
}

seed_matrices() {
  awk 'BEGIN { print "a ["; for (t = 0; t < 12; t++) print sin(t), cos(3 * t); print "]" }' >text
  copy-feats ark:text ark:plain
  for method in 2 3 5; do copy-feats --compress --compression-method=$method ark:text ark:compressed.$method; done
  matrix-sum-rows ark:text ark:vector
  echo 'a [ 1 0.5 2 0.5 ] [ 3 1 ]' | post-to-smat --dim=4 ark:- ark:sparse
  printf '0:3,1:2' >range
}

seed_audio() {
  python3 - <<'PYTHON'
import wave
for width in (1, 2, 3):
    with wave.open(f"{width}.wav", "wb") as file:
        file.setparams((2, width, 8000, 0, "NONE", ""))
        file.writeframes(bytes(range(48)))
header = "NIST_1A\n   1024\nsample_count -i 8\nchannel_count -i 1\nsample_n_bytes -i 2\nsample_rate -i 8000\n"
header += "sample_byte_format -s2 01\nend_head\n"
open("sphere", "wb").write(header.ljust(1024).encode() + bytes(16))
PYTHON
  printf 'a 2.wav\nb 1.wav\n' | wav-copy scp:- ark:archive
  # Compressed formats, where there is a program to write them.
  command -v ffmpeg >/dev/null || return 0
  ffmpeg -loglevel error -f lavfi -i sine=r=8000:d=0.15 a.{flac,mp3,opus,m4a,webm,aiff}
}

seed_models() {
  local feats=ark:../matrices/text
  "$KALDI_ROOT/egs/wsj/s5/steps/nnet3/chain/gen_topo.py" 2 1 >topo
  echo 'a 2 1 1 1 1 1 4 3 3 3 3 3' >ali
  ali-to-post ark:ali ark:post
  for binary in true false; do
    local as=--binary=$binary
    gmm-init-mono $as topo 2 model.$binary tree.$binary
    gmm-acc-stats-ali $as model.true $feats ark:ali stats.$binary
    acc-tree-stats $as model.true $feats ark:ali tree-stats.$binary
    printf '1\n2\n' | compile-questions $as topo - questions.$binary
    acc-lda $as model.true $feats ark:post lda.$binary
    gmm-acc-mllt $as model.true $feats ark:post mllt.$binary
    gmm-global-init-from-feats $as --num-gauss=2 --num-iters=2 --min-gaussian-occupancy=1 "ark:cat ../matrices/plain ../matrices/plain ../matrices/plain ../matrices/plain |" ubm.$binary
    gmm-global-acc-stats $as ubm.true $feats ubm-stats.$binary
    gmm-global-to-fgmm $as ubm.true full.$binary
    ivector-extractor-init $as --ivector-dim=2 --use-weights=false full.true extractor.$binary
    gmm-global-get-post ubm.true $feats ark:- | ivector-extractor-acc-stats $as extractor.true $feats ark:- extractor-stats.$binary
  done
  printf '1 2\n' | sed 's/^/shared split /' >roots
  build-tree --thresh=0 tree-stats.true roots questions.true topo split-tree
}

seed_configs() {
  local number=0 component
  while read -r component; do
    number=$((number + 1))
    printf '%s\n' 'input-node name=input dim=2' "component name=c type=${component/ /Component }" \
      'component-node name=c component=c input=Append(Offset(input, -1), Scale(0.5, input))' \
      'dim-range-node name=d input-node=c dim-offset=0 dim=2' \
      'output-node name=output input=Sum(d, IfDefined(ReplaceIndex(Round(d, 2), t, 0)))' >$number.config
  done <<'COMPONENTS'
NaturalGradientAffine input-dim=4 output-dim=2
Linear input-dim=4 output-dim=2 orthonormal-constraint=-1
Tdnn input-dim=4 output-dim=2 time-offsets=-1,0
RectifiedLinear dim=4
BatchNorm dim=4 block-dim=2
Normalize dim=4
GeneralDropout dim=4 dropout-proportion=0.1
BackpropTruncation dim=4
Softmax dim=4
Permute column-map=1,0,3,2
StatisticsExtraction input-dim=4 include-variance=true
TimeHeightConvolution num-filters-in=2 num-filters-out=1 height-in=2 height-out=2 height-offsets=-1,0 time-offsets=0,1
COMPONENTS
  printf '%s\n' 'input-node name=input dim=2' 'component name=c type=LstmNonlinearityComponent cell-dim=1' \
    'dim-range-node name=d input-node=c dim-offset=0 dim=1' \
    'component-node name=c component=c input=Append(input, input, IfDefined(Offset(d, -1)))' \
    'output-node name=output input=c' >lstm.config
  printf '%s\n' 'rename-node old-name=a new-name=b' 'set-learning-rate name=* learning-rate=0.1' \
    'apply-svd name=a bottleneck-dim=1' 'remove-orphans' >edits
  printf '%s\n' '--feature-type=mfcc # a comment' --add-pitch=false >flags
  printf '128=64,1:8/256=32' >sizes
}

seed_networks() {
  local config
  for config in ../configs/*.config; do
    nnet3-init "$config" - | tee "${config##*/}.bin" | nnet3-copy --binary=false - "${config##*/}.txt"
  done
  nnet3-am-init ../models/model.true 1.config.bin model
}

seed_egs() {
  local feats=ark:../matrices/text model=(../models/tree.true ../models/model.true)
  ali-to-pdf "${model[1]}" ark:../models/ali ark:- | ali-to-post ark:- ark:- |
    nnet3-get-egs --num-pdfs=4 --num-frames=12 $feats ark:- ark:plain
  nnet3-copy-egs ark:plain ark,t:plain.txt
  for pdfs in true false; do
    echo 'a 1 6 ; 2 6' | chain-get-supervision --convert-to-pdfs=$pdfs --frame-subsampling-factor=3 "${model[@]}" ark:- ark:- |
      nnet3-chain-get-egs --transition-model="$($pdfs || echo "${model[1]}")" --num-frames=12 \
        --frame-subsampling-factor=3 $feats ark:- ark:chain.$pdfs
    nnet3-chain-copy-egs ark:chain.$pdfs ark,t:chain.$pdfs.txt
  done
}

seed_lattices() {
  printf 'a\n0 1 1 0.5,2,1_2\n0 1 2 1,1,3_4\n1 0,0,\n\n' | tee compact.txt | lattice-copy ark:- ark:compact
  lattice-copy --write-compact=false ark:compact ark:raw
  lattice-copy --write-compact=false ark:compact ark,t:raw.txt
  printf '0 1 1 1 0.5\n1 0 2 2\n1\n' | tee fst.txt | fstcompile >vector.fst
  fstconvert --fst_type=const vector.fst const.fst
}

seed_arpa() {
  printf '%s\n' "\\data\\" 'ngram 1=4' 'ngram 2=2' 'ngram 3=1' '\1-grams:' '-9 1 -1' '-1 2' '-1 3 -0.5' '-2 4' \
    '\2-grams:' '-0.2 1 3 -0.1' '-0.3 3 4' '\3-grams:' '-0.1 1 3 4' "\\end\\" >numbers
  arpa-to-const-arpa --bos-symbol=1 --eos-symbol=2 numbers const
  sed -E '/^-/ { s, 1( |$), <s>\1,; s, 2$, </s>,; }' numbers >words
}

seed_lookahead() {
  printf '%s\n' '0 1 1 1 0.5' '1 1 2 0' '1 0 9 0' '0 2 3 0' '2 0 4 2' '2 0 5 3' 0 | fstcompile >../hcl
  printf '%s\n' '0 1 1 1' '0 0 2 2 1' '1 0 3 3' '1 0 0 0 2' 0 | fstcompile >../grammar
  printf '%s\n' '<eps> 0' 'one 1' '3 2' '4 3' >../words
  make-lookahead-graph ../hcl ../grammar ../words hcl const /dev/null
  if grep -q HAVE_FST_NGRAM "$CORTADO_CONFIG"; then
    make-lookahead-graph --arpa ../hcl ../arpa/words ../words hcl ngram /dev/null
  fi
}

seed_texts() {
  printf '%s\n' '<eps> sil' "it's a b" 'U.S. b' >lexicon
  printf '%s\n' "\"It's half-past,\" said Zoë." >transcript
  printf '%s\n' 'yes 2.5' no >boosts
  printf '%s\n' 'a b' 'a c' >trials
  printf '%s\n' '0 0 1' '2 2 3 4' >align_lexicon
  echo number=0 learning-rate=0.1 max-param-change=2 minibatch-size=64 archives=1,2 frame-shifts=0,1 >schedule
  printf 'multipart/form-data; boundary=x\n--x\r\n%s\r\n\r\nbytes\r\n--x--' \
    'Content-Disposition: form-data; name="file"; filename="a.wav"' >form
}

fuzz_targets=(tables matrices audio models configs networks egs lattices arpa lookahead texts)
for target in "${fuzz_targets[@]}"; do
  mkdir -p "seeds/$target"
  pushd "seeds/$target" >/dev/null || exit
  "seed_$target"
  popd >/dev/null || exit
done
