#!/usr/bin/env bash
# Data directories as people really have them are read right, or refused with the id at fault.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"
link_steps

keys() { cut -d ' ' -f 1 "$1" | xargs; }

make_data 4 whole  # Each recording lasts 1.815 s.
mkdir cut
echo 'tape echo >>reads; cat whole/wav/whole-0000.wav |' >cut/wav.scp
printf '%s\n' 'a-1 tape 0 0.5' 'a-2 tape 0.5 1.25' 'b-1 tape 1 -1' >cut/segments
printf '%s\n' 'a-1 a' 'a-2 a' 'b-1 b' >cut/utt2spk
printf '%s\n' 'a-1 one' 'a-2 two three' 'b-1 four' >cut/text
utt2spk_to_spk2utt.pl cut/utt2spk >cut/spk2utt
validate_data_dir.sh --no-feats cut

changed() {  # COMMAND: leaves a changed copy of cut in odd.
  rm -rf odd
  cp -r cut odd
  (cd odd && eval "$1")
}
expect_invalid() {  # TEXT COMMAND
  changed "$2"
  expect_script_error "$1" validate_data_dir.sh --no-feats odd
}
expect_fixed() {  # UTTERANCES
  fix_data_dir.sh odd
  validate_data_dir.sh --no-feats odd
  expect_equal "$(keys odd/text)" "$1"
}

expect_invalid 'a-2 tape 1.25 0.5' "sed -i 's/0.5 1.25/1.25 0.5/' segments"
expect_fixed 'a-1 b-1'
expect_fixed 'a-1 b-1'
grep -q a-2 odd/.backup/text
expect_invalid 'a-1 tape -1 0.5' "sed -i '1s/ 0 / -1 /' segments"
expect_invalid "'b-1 0.0'" "printf '%s\n' 'a-1 1' 'a-2 1' 'b-1 0.0' >utt2dur"
expect_fixed 'a-1 a-2'
expect_invalid '</s> for b-1' "sed -i '3s,$, </s>,' text"
expect_invalid '#0 for a-1' "sed -i '1s,$, #0,' text"
expect_invalid 'U+0007 for a-1' "sed -i '1s,$,\x07,' text"
validate_data_dir.sh --no-feats --non-print odd
expect_invalid "'x' for b" "printf '%s\n' 'a f' 'b x' >spk2gender"
expect_invalid '~ for tape' "echo 'tape ~/tape.wav' >wav.scp"
expect_invalid 'line of b-1' 'sort -r -o text text'
expect_invalid 'line of c-1' "echo 'c-1 five' >>text"
expect_invalid 'a-2 sorts before b-1, but its speaker c after b' \
  "sed -i '2s/ a/ c/' utt2spk; utt2spk_to_spk2utt.pl utt2spk | sort >spk2utt"
expect_invalid 'a-1\xa0one' "sed -i '1s/ /\xc2\xa0/' text"
expect_invalid 'U+00A0 for a-2' "sed -i 's/two /two\xc2\xa0/' text"
expect_fixed 'a-1 a-2 b-1'
expect_same_file odd/text cut/text

# What a step computed long ago says nothing against an utterance.
for stale in reco2dur utt2dur utt2num_frames cmvn.scp vad.scp utt2uniq; do
  changed "echo 'other 1' >$stale"
  expect_fixed 'a-1 a-2 b-1'
  expect_equal "$(cat odd/.backup/$stale)" 'other 1'
done

# Of these bytes, only the middle pair is also UTF-8.
mkdir bytes
printf 's-%b s\n' '\xd6\xd0' '\xc4\xa3' '\xb0\xa1' >bytes/utt2spk
fix_data_dir.sh bytes
sort -c bytes/utt2spk
validate_data_dir.sh --no-feats --no-text --no-wav bytes

changed :
utils/data/get_utt2dur.sh odd
expect_equal "$(cat odd/utt2dur; wc -l <reads)" $'a-1 0.5\na-2 0.75\nb-1 0.815\n1'

combine_data.sh both cut whole
validate_data_dir.sh --no-feats both
expect_equal "$(sed -n 3,4p both/segments)" $'b-1 tape 1 -1\nwhole-0000 whole-0000 0 1.815'
copy_data_dir.sh --utt-prefix x --spk-prefix x cut again
combine_data.sh shared cut again
expect_equal "$(keys shared/wav.scp)" tape
echo 'tape other.wav' >again/wav.scp
expect_script_error "tape is 'other.wav'" combine_data.sh clash cut again

# Warps are applied, and survive being joined with data that has none.
printf '%s\n' --sample-frequency=8000 --dither=0 >mfcc.conf
changed "printf '%s\n' 'a 0.9' 'b 1.1' >spk2warp"
combine_data.sh warped odd whole
expect_equal "$(sed -n 2,4p warped/utt2warp)" $'a-2 0.9\nb-1 1.1\nwhole-0000 1.0'
extract-segments scp:cut/wav.scp cut/segments ark:- |
  compute-mfcc-feats --config=mfcc.conf --vtln-warp=1.1 ark:- ark:- | copy-feats ark:- ark,scp:want.ark,want.scp
for data in odd warped; do
  steps/make_mfcc.sh --mfcc-config mfcc.conf --compress false $data
  validate_data_dir.sh $data
  expect_equal "$(copy-feats "scp:grep b-1 $data/feats.scp |" ark,t:-)" "$(copy-feats 'scp:grep b-1 want.scp |' ark,t:-)"
done

# A recording at three speeds is read once, and has the features that three readings give.
mkdir plain
cp cut/{segments,utt2spk,spk2utt,text} plain
echo 'tape sh read.sh |' >plain/wav.scp
echo 'echo >>reads; cat whole/wav/whole-0000.wav' >read.sh
combine_data.sh both plain whole
utils/data/perturb_data_dir_speed_3way.sh both speeds
rm reads
make-feats --feature-config=mfcc.conf --segments=speeds/segments speeds/wav.scp ark,scp:each.ark,each.scp
expect_equal "$(wc -l <reads)" 3
rm reads
steps/make_mfcc.sh --mfcc-config mfcc.conf speeds
expect_equal "$(wc -l <reads)" 1
copy-feats scp:speeds/feats.scp ark:once.ark
copy-feats 'scp:LC_ALL=C sort each.scp |' ark:thrice.ark
expect_same_file {once,thrice}.ark

# Training and its language model read a no-break space as a space.
print_lexicon >lexicon
prepare_dict.sh lexicon dict
prepare_lang.sh dict '<UNK>' scratch lang
steps/compute_cmvn_stats.sh warped
for name in plain odd; do
  steps/train_mono.sh --num-iters 1 warped lang mono_$name 2>said
  train_lm.sh warped lang $name.arpa
  sed -i 's/two /two\xc2\xa0/' warped/text
done
grep -q 'no-break' said
expect_same_file mono_{plain,odd}/text.int
expect_same_file {plain,odd}.arpa
