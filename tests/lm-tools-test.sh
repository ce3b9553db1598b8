#!/usr/bin/env bash
# train_lm.sh gives a proper model over the lang's words, by each tool that is installed.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

tools=()
if command -v lmplz >/dev/null; then tools+=(kenlm); fi
if command -v tlm irstlm >/dev/null; then tools+=(irstlm); fi
[ ${#tools[@]} -gt 0 ] || skip 'there is neither KenLM nor IRSTLM; tools/install_packages.sh tests installs one'

PATH=$KALDI_ROOT/egs/wsj/s5/utils:$PATH
mkdir data
printf '%s a\n' w{0..49} '<unk>' unsaid café >lexicon
prepare_dict.sh lexicon dict
prepare_lang.sh dict '<UNK>' scratch lang
# Each word is followed by one of two.
awk 'BEGIN { srand(1); for (n = 0; n < 500; n++) {
  printf "u%03d", n; word = int(rand() * 50)
  for (i = 0; i < 8; i++) { printf " w%d", word; word = (word + 1 + int(rand() * 2)) % 50 }
  print n % 100 ? "" : " <unk> café stranger" } }' >data/text
for tool in "${tools[@]}"; do
  train_lm.sh --tool "$tool" data lang "my $tool/lm.arpa.gz"
  gunzip -c "my $tool/lm.arpa.gz" >arpa
  sed -n '/1-grams/,/2-grams/p' arpa | awk 'NF > 1 && $2 != "<s>"' >unigrams
  expect_equal "$(cut -f 2 unigrams | sort)" "$(cut -d ' ' -f 1 lang/words.txt | grep -vx '<eps>\|#0\|<s>' | sort)"
  expect_between "$(awk '{ sum += 10 ^ $1 } END { print sum }' unigrams)" 0.85 1.001
  expect_between "$(awk -F '\t' '$2 ~ /^w6 w7 w[89]$/ { sum += 10 ^ $1 } END { print sum }' arpa)" 0.5 1
  expect_equal "$(format_lm.sh lang arpa lang_test 2>&1)" ''
done
expect_script_error --tool train_lm.sh --tool other data lang lm.arpa
