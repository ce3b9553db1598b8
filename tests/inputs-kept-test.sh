#!/usr/bin/env bash
# No recipe or step writes over what it was given, however the paths are spelled or linked.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"
link_steps

contents() { find "$@" -type f -print0 | sort -z | xargs -0 cksum; }

# The command fails with TEXT, and no file under ./mine changes.
expect_kept() {  # TEXT COMMAND...
  local before
  before=$(contents mine)
  expect_script_error "$@"
  expect_equal "$(contents mine)" "$before"
}

make_data 8 corpus
print_lexicon >lexicon
mkdir -p mine/data/local/dict mine/exp/mono
cp -r corpus mine/data/train
cp -r corpus mine/data/test
cp lexicon mine/data/local/dict/lexicon.txt
cp corpus/wav/corpus-0000.wav mine/exp/mono
touch mine/exp/mono/lm.arpa

custom=$KALDI_ROOT/egs/custom/s5/run.sh
expect_kept 'mine/data/train, which it did not make' "$custom" --dir mine corpus lexicon
expect_kept 'mine/data/train, which it did not make' "$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir mine
expect_kept 'mine/data/train, which it did not make' "$KALDI_ROOT/egs/yesno/s5/run.sh" --dir mine --corpus lexicon
touch mine/stages.tsv  # From here on it is a folder that a recipe has run in.
expect_kept 'mine/data/train is an input' "$custom" --dir mine mine/data/../data/train/ lexicon
expect_kept 'mine/data/test is an input' "$custom" --dir mine --test mine/data/test corpus lexicon
expect_kept 'lexicon.txt is an input' "$custom" --dir mine corpus mine/data/local/dict/lexicon.txt
expect_kept 'lm.arpa is an input' "$custom" --dir mine --lm mine/exp/mono/lm.arpa corpus lexicon
mkdir linked
ln -s ../mine/data linked/data
touch linked/stages.tsv
expect_kept 'is an input' "$custom" --dir linked mine/data/train lexicon
mkdir farm
ln -s "$PWD"/mine/data/train/{wav.scp,text,utt2spk,spk2utt} farm
expect_kept 'farm/utt2spk is an input' "$custom" --dir mine farm lexicon
cp -r corpus heard
sed -i '1s, .*, cat "mine/exp/mono/corpus-0000.wav" |,' heard/wav.scp
expect_kept 'corpus-0000.wav is an input' "$custom" --dir mine heard lexicon

data=mine/data/train dict=mine/data/local/dict
expect_kept 'is an input' subset_data_dir.sh $data 2 "$PWD/$data/."
expect_kept 'is an input' subset_data_dir.sh farm 2 $data
expect_kept 'is an input' subset_data_dir.sh --utt-list $data/text corpus $data
expect_kept 'is an input' copy_data_dir.sh --utt-prefix x- $data linked/data/train
expect_kept 'is an input' combine_data.sh $data corpus $data
expect_kept 'is an input' utils/data/perturb_data_dir_speed_3way.sh $data $data
expect_kept 'is an input' utils/data/modify_speaker_info.sh $data $data
expect_kept 'is an input' prepare_dict.sh $dict/lexicon.txt $dict

prepare_dict.sh lexicon $dict
prepare_lang.sh $dict '<UNK>' scratch mine/lang
echo '1 one I A' >counts
expect_kept 'is an input' dict_dir_add_pronprobs.sh $dict counts $dict
expect_kept 'is an input' steps/nnet3/chain/prepare_lang.sh mine/lang mine/lang
expect_kept 'is an input' train_lm.sh $data mine/lang $data/text

echo --sample-frequency=8000 >mfcc.conf
steps/make_mfcc.sh --mfcc-config mfcc.conf $data
steps/compute_cmvn_stats.sh $data
steps/train_mono.sh --num-iters 2 --totgauss 50 $data mine/lang mine/mono
ln -s mine/mono same
expect_kept 'is an input' steps/align_si.sh $data mine/lang mine/mono same
mkdir mine/mono/configs
touch mine/mono/configs/vars
expect_kept 'is an input' steps/nnet3/chain/train.py --trainer.optimization.num-jobs-final 1 \
  --feat-dir $data --tree-dir mine/mono --lat-dir mine/mono --dir same
touch mine/lang/G.{fst,carpa}
expect_kept 'is an input' steps/lmrescore_const_arpa.sh mine/lang mine/lang $data mine/mono same

# An output that is a link to an input is written, and the input stays.
before=$(contents mine)
cp -rl $data hard
subset_data_dir.sh $data 2 hard
expect_equal "$(wc -l <hard/text)" 2
cp -rl mine/mono hard_ali
cp -rs "$PWD/mine/mono" soft_ali
for ali in hard_ali soft_ali; do
  steps/align_si.sh hard mine/lang mine/mono $ali
  expect_equal "$(copy-int-vector "ark:gunzip -c $ali/ali.1.gz |" ark,t:- | wc -l)" 2
done
expect_equal "$(contents mine)" "$before"

# Inputs may lie beside the outputs. The lexicon's bad line ends the run after the data is copied.
mkdir -p beside/data/local
cp -r corpus beside/data/all
{ cat lexicon && echo unspoken; } >beside/data/local/lexicon.txt
expect_script_error unspoken "$custom" --dir beside beside/data/{all,local/lexicon.txt}
expect_equal "$(cat beside/data/{train,test}/text | sort)" "$(cat corpus/text)"
diff -r corpus beside/data/all
