# shellcheck shell=bash
# The programs that Kaldi's own scripts call, with their flags and in their
# order: from a flat start to chain models, decoding and rescoring. It checks
# the word errors along the way, and the log lines that those scripts parse.

lang=data/lang
raw='ark,s,cs:apply-cmvn --utt2spk=ark:data/SET/utt2spk scp:data/SET/cmvn.scp scp:data/SET/feats.scp ark:- |'
deltas="$raw add-deltas ark:- ark:- |"
spliced="$raw splice-feats --left-context=2 --right-context=2 ark:- ark:- |"
scales=(--transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1)
ark_of() { echo "${1//SET/${2:-train}}"; }

logs_line() {  # REGEX COMMAND...
  "${@:2}" 2>line.log || { cat line.log >&2; return 1; }
  grep -qE -- "$1" line.log || fail "$2 does not log '$1'"
}

prepare_flow() {
  link_steps
  print_lexicon >lexicon.txt
  utils/prepare_dict.sh lexicon.txt dict
  utils/prepare_lang.sh dict '<UNK>' scratch $lang
  printf '%s\n' --sample-frequency=8000 --use-energy=false >mfcc.conf
  for set in 120:train 24:test; do
    make_data "${set%:*}" "data/${set#*:}"
    (
      cd "data/${set#*:}" || exit
      sed -i "s| data/| $OLDPWD/data/|" wav.scp
      compute-mfcc-feats --config=../../mfcc.conf scp:wav.scp "ark,scp:$PWD/feats.ark,feats.scp"
      compute-cmvn-stats --spk2utt=ark:spk2utt scp:feats.scp "ark,scp:$PWD/cmvn.ark,cmvn.scp"
    )
  done
  utils/sym2int.pl -f 2- $lang/words.txt data/train/text >text.int
  utils/train_lm.sh --order 2 data/train $lang lm.arpa
  arpa2fst --disambig-symbol=#0 --read-symbol-table=$lang/words.txt lm.arpa $lang/G.fst
  silence=$(cat $lang/phones/silence.csl)
}

compile_graphs() {  # DIR [FLAG...]
  compile-train-graphs --read-disambig-syms=$lang/phones/disambig.int "${@:2}" "$1/tree" "$1/final.mdl" \
    $lang/L.fst ark:text.int "ark:$1/fsts"
}

reestimate() {  # DIR FEATS GAUSSIANS
  logs_line 'Overall avg like per frame \(Gaussian only\) = \S+ over \S+ frames' \
    gmm-acc-stats-ali "$1/final.mdl" "$2" "ark:$1/ali" "$1/acc"
  logs_line 'Split [0-9]+ states .+ split #Gauss from [0-9]+ to [0-9]+' \
    gmm-est --write-occs="$1/occs" --mix-up="$3" --power=0.25 "$1/final.mdl" \
    "gmm-sum-accs - $1/acc $1/acc |" "$1/next.mdl"
  mv "$1/next.mdl" "$1/final.mdl"
}

realign() {  # DIR FEATS
  logs_line 'Retried [0-9]+ out of 120 utterances' gmm-align-compiled "${scales[@]}" --beam=10 \
    --retry-beam=40 --careful=false "gmm-boost-silence --boost=1.25 1 $1/final.mdl - |" "ark:$1/fsts" "$2" "ark:$1/ali"
}

grow_tree() {  # OLD-MODEL ALIGNMENTS FEATS TOPOLOGY DIR [FLAG...]
  local context=("${@:6}")
  mkdir -p "$5"
  acc-tree-stats "${context[@]}" --ci-phones="$silence" "$1" "$3" "$2" "$5/1.treeacc"
  sum-tree-stats "$5/treeacc" "$5/1.treeacc"
  cluster-phones "${context[@]}" "$5/treeacc" $lang/phones/sets.int "$5/questions.int"
  cat $lang/phones/extra_questions.int >>"$5/questions.int"
  compile-questions "${context[@]}" "$4" "$5/questions.int" "$5/questions.qst"
  logs_line 'Including just phones that were split, improvement is \S+ per frame' build-tree --verbose=1 \
    "${context[@]}" --max-leaves=40 --thresh=30 --cluster-thresh=-1 "$5/treeacc" $lang/phones/roots.int "$5/questions.qst" "$4" "$5/tree"
  logs_line 'Tree has pdf-id [0-9]+ with no stats' \
    gmm-init-model --write-occs="$5/occs" "$5/tree" "$5/treeacc" "$4" "$5/1.mdl"
  gmm-mixup --mix-up=60 "$5/1.mdl" "$5/occs" "$5/final.mdl"
  convert-ali "$1" "$5/final.mdl" "$5/tree" "$2" "ark:$5/ali"
}

make_graph() {  # DIR SELF-LOOP-SCALE
  local width central
  read -r _ width central < <(tree-info "$1/tree" | awk '{ printf "%s ", $2 } END { print "" }')
  fsttablecompose $lang/L_disambig.fst $lang/G.fst | fstdeterminizestar --use-log=true |
    fstminimizeencoded | fstpushspecial >LG.fst
  fstcomposecontext --context-size="$width" --central-position="$central" --write-disambig-syms=ilabels.int \
    --read-disambig-syms=$lang/phones/disambig.int ilabels LG.fst | fstarcsort --sort_type=ilabel >CLG.fst
  make-h-transducer --disambig-syms-out=tids.int --transition-scale=1.0 ilabels "$1/tree" "$1/final.mdl" >Ha.fst
  fsttablecompose Ha.fst CLG.fst | fstdeterminizestar --use-log=true | fstrmsymbols tids.int |
    fstrmepslocal | fstminimizeencoded >HCLGa.fst
  # No step may make the graph less stochastic than LG is.
  read -r most least < <(fstisstochastic HCLGa.fst || true)
  read -r lg_most _ < <(fstisstochastic LG.fst || true)
  expect_between "$most" -0.3 0.1
  expect_between "$least" "$(awk -v x="$lg_most" 'BEGIN { print 5 * (x < 0 ? x : 0) - 0.7 }')" 0.01
  add-self-loops --self-loop-scale="$2" --reorder=true "$1/final.mdl" HCLGa.fst |
    fstconvert --fst_type=const >"$1/HCLG.fst"
  expect_equal "$(am-info "$1/final.mdl" | awk '/pdfs/ { print $NF }')" \
    "$(tree-info "$1/tree" | awk '/pdfs/ { print $NF }')"
}

expect_recognized() {  # LATTICES INVERSE-SCALE HIGHEST-WER
  lattice-scale --inv-acoustic-scale="$2" "ark:$1" ark:- | lattice-best-path ark:- ark,t:- |
    utils/int2sym.pl -f 2- $lang/words.txt | compute-wer --text --mode=strict ark:data/test/text ark,p:- >wer
  expect_between "$(wer_in wer)" 0 "$3"
}

gmm_flow() {
  local feats adapted gaussians post test_feats
  feats=$(ark_of "$deltas")
  mkdir mono
  gmm-init-mono --shared-phones=$lang/phones/sets.int "--train-feats=$feats subset-feats --n=10 ark:- ark:- |" \
    $lang/topo 39 mono/final.mdl mono/tree
  compile_graphs mono
  align-equal-compiled ark:mono/fsts "$feats" ark:mono/ali
  for gaussians in 25 25 25 25 30 40 50 60; do
    reestimate mono "$feats" $gaussians
    realign mono "$feats"
  done

  post="ark,s,cs:ali-to-post ark:DIR/ali ark:- | weight-silence-post 0.0 $silence DIR/final.mdl ark:- ark:- |"
  acc-lda --rand-prune=2.0 mono/final.mdl "$(ark_of "$spliced")" "${post//DIR/mono}" lda.acc
  logs_line 'Sum of selected singular values is' est-lda --dim=12 --write-full-matrix=full.mat final.mat lda.acc
  feats="$(ark_of "$spliced") transform-feats final.mat ark:- ark:- |"
  grow_tree mono/final.mdl ark:mono/ali "$feats" $lang/topo tri
  compile_graphs tri
  gmm-acc-mllt --rand-prune=2.0 tri/final.mdl "$feats" "${post//DIR/tri}" mllt.acc
  logs_line 'improvement for MLLT is [0-9.]+ over \S+ frames, logdet is' est-mllt mllt.mat mllt.acc
  gmm-transform-means mllt.mat tri/final.mdl tri/final.mdl
  compose-transforms mllt.mat final.mat final.mat
  reestimate tri "$feats" 80
  logs_line 'Overall fMLLR auxf impr per frame is [0-9.]+ over' gmm-est-fmllr --spk2utt=ark:data/train/spk2utt \
    --fmllr-update-type=full tri/final.mdl "$feats" "${post//DIR/tri}" ark:trans
  adapted="$feats transform-feats --utt2spk=ark:data/train/utt2spk ark:trans ark:- ark:- |"
  reestimate tri "$adapted" 100
  realign tri "$adapted"
  reestimate tri "$adapted" 100
  gmm-acc-stats-twofeats tri/final.mdl "$adapted" "$feats" 'ark,s,cs:ali-to-post ark:tri/ali ark:- |' two.acc
  gmm-est --remove-low-count-gaussians=false tri/final.mdl two.acc tri/final.alimdl

  make_graph tri 0.1
  test_feats="$(ark_of "$spliced" test) transform-feats final.mat ark:- ark:- |"
  local search=(--acoustic-scale=0.083333 --beam=13 --lattice-beam=6 --allow-partial=true)
  gmm-latgen-faster "${search[@]}" tri/final.alimdl tri/HCLG.fst "$test_feats" ark:first.lat
  lattice-to-post --acoustic-scale=0.083333 ark:first.lat ark:- |
    weight-silence-post 0.01 "$silence" tri/final.alimdl ark:- ark:- |
    gmm-post-to-gpost tri/final.alimdl "$test_feats" ark:- ark:- |
    gmm-est-fmllr-gpost --fmllr-min-count=100 --fmllr-update-type=diag --spk2utt=ark:data/test/spk2utt tri/final.mdl \
      "$test_feats" ark,s,cs:- ark:test.trans
  gmm-latgen-faster-parallel --num-threads=2 "${search[@]}" --determinize-lattice=false tri/final.mdl tri/HCLG.fst "$test_feats" ark:raw.lat
  gmm-rescore-lattice tri/final.mdl ark:raw.lat \
    "$test_feats transform-feats --utt2spk=ark:data/test/utt2spk ark:test.trans ark:- ark:- |" ark:- |
    lattice-determinize-pruned --acoustic-scale=0.083333 --beam=6 ark:- ark:gmm.lat
  expect_recognized gmm.lat 12 10
  lattice-depth-per-frame ark:gmm.lat ark,t:depth ark:/dev/null
  expect_equal "$(awk '{ print NF - 1 }' depth | sort -u)" 180

  linear-to-nbest ark:tri/ali ark:text.int '' '' ark:- |
    lattice-align-words $lang/phones/word_boundary.int tri/final.mdl ark:- ark:- | nbest-to-prons tri/final.mdl ark:- prons
  expect_equal "$(awk '$4 != 0 { print $4, $5, $6 }' prons | sort -u)" \
    "$(awk '$1 > 1 { print $2, $3, $4 }' $lang/phones/align_lexicon.int | sort)"
  compile_graphs tri --transition-scale=1.0 --self-loop-scale=0.1
  gmm-latgen-faster --acoustic-scale=0.1 --beam=20 --lattice-beam=20 --word-determinize=false \
    tri/final.mdl ark:tri/fsts "$adapted" ark:train.lat
  train_feats=$adapted
}

rescoring_flow() {
  local words=$lang/words.txt
  id_of() { awk -v word="$1" '$1 == word { print $2 }' $words; }
  utils/map_arpa_lm.pl $words lm.arpa |
    arpa-to-const-arpa --bos-symbol="$(id_of '<s>')" --eos-symbol="$(id_of '</s>')" --unk-symbol=1 - G.carpa
  lattice-lmrescore --lm-scale=-1.0 ark:gmm.lat "fstproject --project_type=output $lang/G.fst |" ark:- |
    lattice-lmrescore-const-arpa ark:- G.carpa ark:carpa.lat
  expect_recognized carpa.lat 12 10
  # Through phones: all graph costs are rebuilt from the lexicon, the grammar and the model.
  fstprint $lang/L_disambig.fst | awk -v backoff="$(id_of '#0')" '$4 != backoff' | fstcompile |
    fstdeterminizestar | fstrmsymbols $lang/phones/disambig.int >Ldet.fst
  lattice-scale --lm-scale=0.0 ark:gmm.lat ark:- | lattice-to-phone-lattice tri/final.mdl ark:- ark:- |
    lattice-compose ark:- Ldet.fst ark:- | lattice-determinize ark:- ark:- |
    lattice-compose --phi-label="$(id_of '#0')" ark:- $lang/G.fst ark:- |
    lattice-add-trans-probs --transition-scale=1.0 --self-loop-scale=0.1 tri/final.mdl ark:- ark:rebuilt.lat
  best_costs() { lattice-1best --acoustic-scale=0.083333 "ark:$1" ark:- | nbest-to-linear ark:- ark:/dev/null ark:/dev/null ark,t:-; }
  expect_between "$(join <(best_costs gmm.lat) <(best_costs rebuilt.lat) |
    awk '{ gap += ($2 > $3 ? $2 - $3 : $3 - $2) } END { print NR == 24 ? gap / NR : "missing" }')" 0 1.5
}

ivector_flow() {
  local feats iteration
  matrix-sum --binary=false scp:data/train/cmvn.scp global_cmvn.stats
  feats='ark,s,cs:apply-cmvn-online global_cmvn.stats scp:data/train/feats.scp ark:- |'
  feats+=' splice-feats --left-context=1 --right-context=1 ark:- ark:- |'
  est-pca --dim=10 --normalize-mean=true --normalize-variance=true "$feats" pca.mat
  feats+=' transform-feats pca.mat ark:- ark:- |'
  gmm-global-init-from-feats --num-gauss=8 --num-gauss-init=4 --num-iters=6 --num-threads=2 "$feats" 0.dubm
  gmm-gselect --n=4 0.dubm "$feats" ark:gselect
  gmm-global-acc-stats --gselect=ark,s,cs:gselect 0.dubm "$feats" ubm.acc
  gmm-global-est --remove-low-count-gaussians=false 0.dubm 'gmm-global-sum-accs - ubm.acc ubm.acc |' final.dubm
  ivector-extractor-init --ivector-dim=5 --use-weights=false 'gmm-global-to-fgmm final.dubm - |' 0.ie
  gmm-global-get-post --n=5 --min-post=0.025 final.dubm "$feats" ark:- | scale-post ark:- 0.2 ark:post
  for iteration in 0 1 2 3; do
    ivector-extractor-sum-accs --parallel=true "ivector-extractor-acc-stats $iteration.ie '$feats' ark,s,cs:post - |" ie.acc
    ivector-extractor-est --num-threads=2 $iteration.ie ie.acc $((iteration + 1)).ie 2>&1 |
      sed -nE 's/.*Overall auxf\/frame on training data was (\S+) .*/\1/p' >>auxf
  done
  if [ "$(wc -l <auxf)" -ne 4 ] || ! sort -g -c -u auxf; then fail 'the extractor does not improve'; fi
  printf '%s\n' --left-context=1 --right-context=1 >splice.conf
  : >cmvn.conf
  printf '%s\n' --splice-config=splice.conf --cmvn-config=cmvn.conf --lda-matrix=pca.mat --diag-ubm=final.dubm \
    --global-cmvn-stats=global_cmvn.stats --ivector-extractor=4.ie --online-cmvn-iextractor=true >ivector.conf
  for set in train test; do
    ivector-extract-online2 --config=ivector.conf ark:data/$set/spk2utt scp:data/$set/feats.scp ark:$set.ivectors
  done
}

make_chain_egs() {  # SUPERVISION-FLAG EGS-FLAG WSPECIFIER
  lattice-align-phones --replace-output-symbols=true tri/final.mdl ark:train.lat ark:- |
    chain-get-supervision --lattice-input=true --frame-subsampling-factor=3 "$1" chain/tree chain/final.mdl ark:- ark:- |
    logs_line 'Average chunk length was 90(\.0+)? frames' \
      nnet3-chain-get-egs "$2" --online-ivectors=ark:train.ivectors --online-ivector-period=10 --srand=1 --left-context=5 \
      --right-context=5 --num-frames=90 --frame-subsampling-factor=3 "$(ark_of "$raw")" ark,s,cs:- ark:- |
    nnet3-chain-normalize-egs normalization.fst ark:- "$3"
}

chain_flow() {
  local context=(--context-width=2 --central-position=1) objective=(--leaky-hmm-coefficient=0.1 --use-gpu=no)
  local feats="$train_feats subsample-feats --n=3 ark:- ark:- |" epoch pdfs merged
  steps/nnet3/chain/gen_topo.py "$(cat $lang/phones/nonsilence.csl)" "$silence" >chain.topo
  gmm-init-mono --shared-phones=$lang/phones/sets.int "--train-feats=$feats" chain.topo 12 mono.mdl mono.tree
  convert-ali --frame-subsampling-factor=3 tri/final.mdl mono.mdl mono.tree ark:tri/ali ark:subsampled.ali
  expect_equal "$(ali-to-phones mono.mdl ark:subsampled.ali ark,t:-)" "$(ali-to-phones tri/final.mdl ark:tri/ali ark,t:-)"
  grow_tree mono.mdl ark:subsampled.ali "$feats" chain.topo chain "${context[@]}"
  ali-to-phones chain/final.mdl ark:chain/ali ark:- | chain-est-phone-lm --num-extra-lm-states=10 ark:- phone_lm.fst
  chain-make-den-fst chain/tree chain/final.mdl phone_lm.fst default.den.fst normalization.fst
  make_chain_egs --convert-to-pdfs=true --long-key=true ark:0.cegs
  make_chain_egs --convert-to-pdfs=false --transition-model=chain/final.mdl ark:1.cegs

  pdfs=$(tree-info chain/tree | awk '/pdfs/ { print $2 }')
  printf '%s\n' 'input name=input dim=13' 'input name=ivector dim=5' 'batchnorm-component name=norm input=input' \
    'relu-batchnorm-layer name=a dim=48 input=Append(-1,0,1,ReplaceIndex(ivector, t, 0))' \
    'relu-batchnorm-layer name=b dim=48 input=Append(-3,0,3)' \
    "output-layer name=output dim=$pdfs include-log-softmax=false" 'output name=output-default input=output' >xconfig
  steps/nnet3/xconfig_to_configs.py --xconfig-file xconfig --config-dir configs
  nnet3-init configs/final.config 0.raw
  merged='ark:nnet3-chain-shuffle-egs ark:KIND.cegs ark:- | nnet3-chain-merge-egs --minibatch-size=8 ark:- ark:- |'
  for epoch in 0 2 4 6; do
    nnet3-chain-train "${objective[@]}" "nnet3-copy --learning-rate=0.003 $epoch.raw - |" default.den.fst "${merged/KIND/1}" $((epoch + 1)).raw
    nnet3-chain-train2 "${objective[@]}" "nnet3-copy --learning-rate=0.001 $((epoch + 1)).raw - |" . "${merged/KIND/0}" $((epoch + 2)).raw
  done
  logs_line 'Relative parameter differences per layer are \[ a.affine:[0-9.e-]+ b.affine' nnet3-show-progress --use-gpu=no 7.raw 8.raw
  nnet3-chain-combine2 "${objective[@]}" . 8.raw 7.raw "${merged/KIND/0}" 9.raw
  logs_line 'Combining [0-9]+ nnets, objective function changed from \S+ to \S+' \
    nnet3-chain-combine "${objective[@]}" default.den.fst 9.raw 6.raw 0.raw "${merged/KIND/0}" final.raw
  # Normalised supervision never beats the denominator.
  expect_between "$(sed -nE 's/.*objective function changed from \S+ to (\S+)/\1/p' line.log)" -0.15 0
  nnet3-am-init chain/final.mdl final.raw chain/nnet.mdl
  make_graph chain 1.0
  nnet3-latgen-faster-parallel --num-threads=2 --acoustic-scale=1.0 --frame-subsampling-factor=3 --online-ivector-period=10 \
    --online-ivectors=ark:test.ivectors chain/nnet.mdl chain/HCLG.fst "$(ark_of "$raw" test)" ark:chain.lat
  expect_recognized chain.lat 1 10
}

classic_flow() {
  prepare_flow
  gmm_flow
  rescoring_flow
  ivector_flow
  chain_flow
}
