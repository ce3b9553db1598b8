# shellcheck shell=bash
# Sourced after lib.sh by the drivers that train on synthetic speech.

# Writes a data directory with four speakers.
make_data() {  # UTTERANCES FOLDER
  PYTHONDONTWRITEBYTECODE=1 "$KALDI_ROOT/egs/synthetic/s5/local/make_speech.py" "$1" "$2"
  awk -v count="$1" '{ print $1, "speaker" int(4 * (NR - 1) / count) }' "$2/text" >"$2/utt2spk"
  "$KALDI_ROOT/egs/wsj/s5/utils/utt2spk_to_spk2utt.pl" "$2/utt2spk" >"$2/spk2utt"
}

print_lexicon() {
  printf '%s\n' 'zero I E' 'one I A' 'two I O' 'three I U' 'four E A' 'five E O' 'six E U' \
    'seven A O' 'eight A U' 'nine O U'
}

# Makes this folder a recipe's.
link_steps() {
  ln -s "$KALDI_ROOT"/egs/wsj/s5/{steps,utils} .
  PATH=$PWD/utils:$PATH
}

wer_in() {  # FILE
  awk '/^%WER/ { print $2 }' "$1"
}
