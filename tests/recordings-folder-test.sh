#!/usr/bin/env bash
# A folder of recordings and written transcripts becomes a valid data directory.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"
link_steps

record() {  # FILE TRANSCRIPT-FILE TEXT
  mkdir -p "$(dirname "in/$1")"
  echo audio >"in/$1"
  printf '%b' "$3" >"in/$2"
}
record ann/one.wav ann/one.txt '\xef\xbb\xbf"Hello," it\xe2\x80\x99s the U.S.!\r\nA well-known, half-open door.\r\n'
record 'ann-marie/day 1/two.MP3' 'ann-marie/day 1/two.lab' "[noise] Polish\xc2\xa0polish -- 'Zoe\xcc\x88' zork."
record solo.v2.flac solo.v2.txt 'hello'
echo resources >in/ann/._one.wav
echo notes >in/README.txt
printf '%s p\n' HELLO "IT'S" THE U.S. A WELL-KNOWN HALF OPEN DOOR NOISE Polish polish ZOË >lexicon

utils/data/from_folder.sh --lexicon lexicon in data 2>said
validate_data_dir.sh --no-feats data
expect_equal "$(cat data/text)" "ann-one HELLO IT'S THE U.S. A WELL-KNOWN HALF OPEN DOOR
ann_marie-day_1-two [noise] Polish polish ZOË zork
solo_v2 HELLO"
expect_equal "$(cut -d ' ' -f 2 data/utt2spk | xargs)" 'ann ann_marie solo_v2'
grep -qxF "ann_marie-day_1-two $PWD/in/ann-marie/day 1/two.MP3" data/wav.scp
grep -qF 'lacks 2 words; the commonest are: [noise] zork' said

utils/data/from_folder.sh in verbatim
grep -qF 'A well-known, half-open door.' verbatim/text

refused() {  # TEXT FILE TRANSCRIPT-FILE WORDS
  record "${@:2}"
  expect_script_error "$1" utils/data/from_folder.sh in refused
  [ ! -e refused ]
  rm "in/$2" "in/$3"
}
refused 'bob/a.wav needs one transcript' bob/a.wav bob/b.txt hello
refused 'bob/a.txt has no words' bob/a.wav bob/a.txt '\n'
refused 'UTF-16' bob/a.wav bob/a.txt '\xff\xfeh\0i\0'
refused 'would both be solo_v2' 'solo v2.wav' 'solo v2.txt' hello
expect_script_error 'has no audio files' utils/data/from_folder.sh data refused
