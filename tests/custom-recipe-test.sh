#!/usr/bin/env bash
# egs/custom trains a recogniser that can be moved. Killing it, or giving it
# other threads, changes nothing in the result.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"

make_data 200 'my corpus/data'
print_lexicon >lexicon
recipe=("$KALDI_ROOT/egs/custom/s5/run.sh" --use-gpu no --gmm-iters 12 --epochs 6)
inputs=('my corpus/data' lexicon)
# shellcheck disable=SC2016  # No shell may expand it.
first='run [1] "Zoë'\''s" $(false) `false` <b>#JOB; *'
"${recipe[@]}" --nj 4 --dir "$first" "${inputs[@]}" >summary
tdnn="$first/exp/chain/tdnn"
expect_between "$(wer_in "$first/exp/tri3b/decode_test/scoring_kaldi/best_wer")" 0 10
expect_between "$(wer_in "$tdnn/decode_test/scoring_kaldi/best_wer")" 0 10
grep -q '^heard: ' summary
read -r key recording <'my corpus/data/wav.scp'
shown=$(tail -n 1 summary)
expect_equal "$key $(eval "${shown% FILE} ${recording@Q}")" "$(head -n 1 'my corpus/data/text')"
grep -q '<polyline' "$tdnn/report.html"
grep -q '&lt;b&gt;' "$tdnn/report.html"
expect_equal "$("${recipe[@]}" --dir "$first" "${inputs[@]}" 2>&1 | grep -c '^\[[0-9]' || true)" 0

# Starts the recipe, and kills it and its programs once the file exists.
kill_at() {  # FILE
  set -m
  "${recipe[@]}" --nj 1 --dir second "${inputs[@]}" &
  set +m
  until [ -e "$1" ]; do
    kill -0 $! || fail "the recipe ended without $1"
    sleep 0.02
  done
  kill -KILL -- -$!
  wait $! || true
}
kill_at second/exp/tri1/log
kill_at second/exp/chain/tdnn/objectives.tsv
[ ! -e second/exp/chain/tdnn/final.mdl ] || fail 'training ended before it was killed'
"${recipe[@]}" --nj 1 --dir second "${inputs[@]}" 2>resumed
expect_equal "$(grep -m 1 -o 'steps/.*' resumed)" 'steps/nnet3/chain/train.py exp/chain/tdnn'
expect_same_file second/exp/tri3b/final.mdl "$first/exp/tri3b/final.mdl"
expect_same_file second/exp/model/final.mdl "$first/exp/model/final.mdl"
expect_same_file second/exp/chain/tdnn/schedule "$tdnn/schedule"

# The PyTorch example learns as fast in its first iteration, and then knows most words.
if [ -n "${TORCH_PYTHON:-}" ]; then
  PYTHONPATH=$KALDI_ROOT/extras/python CORTADO_LIBRARY=$CORTADO_BIN/../lib/libcortado.so \
    "$TORCH_PYTHON" -B "$KALDI_ROOT/extras/python/examples/tdnnf/train.py" --iterations 1 "$first" torch >again
  objective=$(awk '$3 == "iteration" { print $NF }' again)
  expect_between "$(awk -v other="$objective" 'NR == 1 { print $2 - other }' "$tdnn/objectives.tsv")" -0.04 0.04
  expect_between "$(awk '$1 == "PyTorch:" { print $3 }' again)" 0 40
fi

# Another language model makes new graphs and decodings, and trains nothing.
stages_run() {  # OPTION...
  "${recipe[@]}" --dir "$first" "$@" "${inputs[@]}" 2>&1 | sed -n 's/^\[[0-9]*\] .* //p' | xargs
}
"$KALDI_ROOT/egs/wsj/s5/utils/train_lm.sh" --order 1 second/data/{train,lang} unigram.arpa
expect_equal "$(stages_run --lm unigram.arpa)" \
  "data/lang_test $(echo exp/{tri3b,chain/tdnn}/{graph,decode_test}) exp/model"
# Lost alignments come back the same, so what was trained on them stays.
rm -r "$first"/exp/{tri1_ali,model/graph}
expect_equal "$(stages_run --lm unigram.arpa)" 'exp/tri1_ali exp/model'

# A language model trained without "one" changes the lattices, and adds no "one".
(
  link_steps
  grep -vw one second/data/train/text >kept
  utils/subset_data_dir.sh --utt-list kept second/data/train without
  utils/train_lm.sh without second/data/lang without.arpa.gz
  utils/build_const_arpa_lm.sh without.arpa.gz second/data/lang_test lang_without
  decoded=second/exp/chain/tdnn/decode_test
  steps/lmrescore_const_arpa.sh second/data/lang_test lang_without second/data/test_hires $decoded rescored
  expect_between "$(grep -ow one rescored/scoring_kaldi/best.txt | wc -l)" \
    0 "$(grep -ow one $decoded/scoring_kaldi/best.txt | wc -l)"
  gunzip -c $decoded/lat.1.gz >before.ark
  gunzip -c rescored/lat.1.gz >after.ark
  if cmp -s before.ark after.ark; then fail 'rescoring changed nothing'; fi
)

# An LSTM after an LDA, with a dropout schedule, learns from the same lattices.
(
  mkdir lstm
  cd lstm
  link_steps
  data=../second/data chain=../second/exp/chain
  printf '%s\n' 'input name=input dim=40' 'fixed-affine-layer name=lda input=Append(-1,0,1)' \
    'relu-batchnorm-layer name=a dim=48' \
    'fast-lstmp-layer name=b cell-dim=48 recurrent-projection-dim=16 delay=-3 dropout-proportion=0.0' \
    "output-layer name=output output-delay=3 include-log-softmax=false dim=$(tree-info --print-args=false $chain/tree/tree | awk 'NR == 1 { print $2 }')" \
    >xconfig
  steps/nnet3/xconfig_to_configs.py --xconfig-file xconfig --config-dir configs
  # Stand-ins for cards, on which the programs fall back to the CPU.
  mkdir cards
  cat >cards/cuda-gpu-available <<'END'
#!/bin/sh
printf 'LOG (main()) GPU %s\n' '0: A, runs native code' '1: B, cannot run this build' '2: C, runs native code' >&2
END
  chmod +x cards/*
  with_cards=(env "PATH=$PWD/cards:$PATH" CUDA_VISIBLE_DEVICES=)
  train=("${with_cards[@]}" steps/nnet3/chain/train.py --use-gpu optional --feat-dir "$data/train_sp_hires"
    --tree-dir "$chain/tree" --lat-dir "$chain/lats")
  "${train[@]}" --shards 2 --dir . --egs.chunk-width 100,50 --egs.chunk-left-context 12 --egs.chunk-left-context-initial 0 \
    --trainer.num-chunk-per-minibatch 4:16 --trainer.num-epochs 4 --trainer.dropout-schedule 0,0.2@0.5,0 \
    --trainer.optimization.num-jobs-final 3 --trainer.optimization.initial-effective-lrate 0.004 \
    --trainer.optimization.final-effective-lrate 0.001
  "${with_cards[@]}" steps/nnet3/decode.sh --acwt 1.0 --post-decode-acwt 10.0 --frames-per-chunk 100 \
    --extra-left-context 12 --extra-left-context-initial 0 $chain/tdnn/graph $data/test_hires ./decode
  expect_between "$(wer_in decode/scoring_kaldi/best_wer)" 0 10
  expect_equal "$(echo log/train.*)" 'log/train.1.log log/train.2.log'
  grep -q nnet3-latgen-faster-batch decode/log/decode.log

  # Far more archives than files may be open, and all are trained on.
  printf '%s\n' 'input name=input dim=40' "$(tail -n 1 xconfig | sed 's/output-delay=3//')" >xconfig.many
  steps/nnet3/xconfig_to_configs.py --xconfig-file xconfig.many --config-dir many/configs
  ulimit -n 256
  frames=$(awk '{ sum += $2 } END { print int(sum / 2000) }' $data/train_sp_hires/utt2num_frames)
  "${train[@]}" --dir many --egs.chunk-width 30 --trainer.frames-per-iter "$frames" --trainer.num-epochs 0.34 \
    --trainer.num-chunk-per-minibatch 1:8 --trainer.optimization.num-jobs-{initial=100,final=100}
  expect_between "$(grep -o 'archives=[^ ]*' many/schedule | tr '=,' '\n' | sort -u | wc -l)" 2000 2100
)

# A shard's pass may run twice, as after a failure, and the shards change only the rounding.
(
  mkdir sharded
  cd sharded
  link_steps
  printf '%s\n' '#!/bin/sh' 'run.pl "$@" && run.pl "$@"' >twice.pl
  chmod +x twice.pl
  cp ../second/data/train/{cmvn.scp,data/cmvn_train.ark} .
  steps/compute_cmvn_stats.sh --shards 3 ../second/data/train
  expect_same_file cmvn.scp ../second/data/train/cmvn.scp
  expect_same_file cmvn_train.ark ../second/data/train/data/cmvn_train.ark
  sat() {  # FOLDER OPTION...
    steps/train_sat.sh --num-iters 4 --fmllr-iters '1 2' --realign-iters 2 "${@:2}" 60 300 \
      ../second/data/{train,lang_nosp} ../second/exp/tri2b_ali "$1" 2>&1 | sed 's/.*likelihood//'
  }
  expect_equal "$(sat once --shards 2)" "$(sat whole)"
  sat twice --shards 2 --cmd ./twice.pl
  expect_same_file once/final.mdl twice/final.mdl
  expect_same_file once/trans.2 twice/trans.2

  # With fewer states, the search for lattices finds the same best paths.
  for states in 1 200; do
    steps/align_fmllr_lats.sh --min-active $states --final-beam 8 ../second/data/{test,lang_nosp} whole lats$states
  done
  expect_same_file lats{1,200}/ali.1.gz
  expect_script_error 'min-active must be' steps/align_fmllr_lats.sh --min-active 7001 \
    ../second/data/{test,lang_nosp} whole too_many
)

# The model learns a corpus in which two words have swapped their sounds.
make_data 60 swapped
sed -i 's/ one/ 2/g; s/ two/ one/g; s/ 2/ two/g' swapped/text
adapt=("$KALDI_ROOT/egs/custom/s5/run.sh" --use-gpu no --gmm-iters 8 --adapt second/exp/model --dir adapted)
echo 'ten E X' | cat lexicon - >foreign
expect_script_error 'ten has the phone X' "${adapt[@]}" swapped foreign
"${adapt[@]}" --epochs 8 --test swapped swapped lexicon
before=$(wer_in adapted/exp/given/decode_test/scoring_kaldi/best_wer)
expect_between "$before" 10 100
expect_between "$(wer_in adapted/exp/chain/tdnn/decode_test/scoring_kaldi/best_wer)" 0 "$((${before%.*} - 5))"
expect_same_file {second,adapted}/exp/model/tree

# A new word takes the place of an old one, with a language model that lacks that.
echo 'uno I A' >new-words
cut -d ' ' -f 2- 'my corpus/data/text' | sed 's/one/uno/g' >sentences
change=("$KALDI_ROOT/egs/wsj/s5/steps/online/nnet3/change_vocabulary.sh" --words new-words --text sentences)
expect_script_error 'another folder' "${change[@]}" second/exp/model second/exp/model/
"${change[@]}" second/exp/model 'new model'
line=$(grep -n -m 1 uno sentences)
expect_equal "$('new model/transcribe.sh' "$(sed -n "${line%%:*}s/[^ ]* //p" 'my corpus/data/wav.scp')")" "${line#*:}"

mv second/exp/model 'moved model'
rm -r second "$first"
mapfile -t files < <(head -n 20 'my corpus/data/wav.scp' | cut -d ' ' -f 2-)
'moved model/transcribe.sh' "${files[@]}" >heard
head -n 20 'my corpus/data/text' >said
cut -d ' ' -f 1 said | paste -d ' ' - heard | compute-wer --text ark:said ark:- >wer
expect_between "$(wer_in wer)" 0 10
echo 'no audio' >'my interview.m4a'
expect_script_error 'my interview.m4a' 'moved model/transcribe.sh' "${files[0]}" 'my interview.m4a'
python3 - "${files[0]}" <<'END'
import sys, wave
with wave.open(sys.argv[1]) as mono, wave.open("two channels.wav", "wb") as stereo:
    stereo.setparams(mono.getparams()._replace(nchannels=2))
    stereo.writeframes(b"".join(mono.readframes(1) * 2 for _ in range(mono.getnframes())))
END
expect_equal "$('moved model/transcribe.sh' 'two channels.wav' 2>warnings)" "$(head -n 1 heard)"
grep -q 'WARNING.*two channels.wav' warnings
if [ -n "${STOCK_KALDI_BIN:-}" ]; then
  realpath -- "${files[@]}" | awk '{ print NR, $0 }' >'moved model/wav.scp'
  cd 'moved model'
  PATH=$STOCK_KALDI_BIN:$PATH
  expect_equal "$(online2-wav-nnet3-latgen-faster --config=conf/online.conf --online=false --acoustic-scale=1.0 \
    --frame-subsampling-factor="$(cat frame_subsampling_factor)" final.mdl graph/HCLG.fst \
    ark:<(awk '{ print $1, $1 }' wav.scp) scp:wav.scp ark:- | lattice-best-path ark:- ark,t:- |
    awk 'NR == FNR { word[$2] = $1; next } { $1 = ""; for (i = 2; i <= NF; i++) $i = word[$i]; print }' \
      graph/words.txt -)" "$(cat ../heard)"
fi
