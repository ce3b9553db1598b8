#!/usr/bin/env bash
# Text as editors save it, odd names, and audio of another shape give the clean
# result in programs and scripts alike.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"
link_steps

# Adds a byte order mark, CRLF, tabs and blank lines, and drops the last newline.
as_saved() {  # SEPARATOR FILE...
  local file
  for file in "${@:2}"; do
    { printf '\xef\xbb\xbf'; awk -v gap="$1" '{ sub(/ /, gap); printf "%s%s", (NR > 1 ? " \r\n\r\n" : ""), $0 }' "$file"; } >saved
    mv saved "$file"
  done
}

mkdir clean
(
  cd clean
  make_data 8 data
  sed -i 's/ one/ über/g' data/text
  print_lexicon | sed 's/^one/über/' >lexicon
  awk '{ print $1, $1, 0.1, 1.5 }' data/text >data/segments
  printf '%s\n' --frame-shift=20 --sample-frequency=8000 >mfcc.conf
  printf '%s\n' 'input name=input dim=13' 'relu-layer name=a dim=4' 'output-layer name=output dim=3' >xconfig
  printf '%s\n' 'input-node name=input dim=2' 'output-node name=output input=input' >nnet.config
  echo 'rename-node old-name=output new-name=other' >edits
  echo 'seed=7' >options
)
cp -r clean given
(
  cd given
  sort -r -o data/text data/text
  as_saved '\t' data/{text,wav.scp,utt2spk,spk2utt,segments} lexicon mfcc.conf xconfig nnet.config edits
  printf '\xef\xbb\xbfseed=7\r\n' >options
)

prepare() {  # COMMAND-THAT-RESAVES-FILES...
  link_steps
  extract-segments scp:data/wav.scp data/segments ark:- | wav-to-duration ark:- ark,t:durations
  utils/fix_data_dir.sh data
  steps/make_mfcc.sh --mfcc-config mfcc.conf data
  utils/validate_data_dir.sh data
  utils/prepare_dict.sh lexicon dict
  "$@" dict/*.txt
  utils/prepare_lang.sh dict '<UNK>' scratch lang
  utils/train_lm.sh data lang lm.arpa
  "$@" lm.arpa lang/{words.txt,topo} lang/phones/{sets,disambig,word_boundary}.int
  utils/sym2int.pl -f 2- lang/words.txt data/text >text.int
  "$@" text.int
  arpa2fst --disambig-symbol=#0 --read-symbol-table=lang/words.txt lm.arpa G.fst
  utils/build_const_arpa_lm.sh lm.arpa lang rescoring
  gmm-init-mono --shared-phones=lang/phones/sets.int lang/topo 13 0.mdl tree
  compile-train-graphs --read-disambig-syms=lang/phones/disambig.int tree 0.mdl lang/L_disambig.fst ark:text.int ark:graphs
  steps/nnet3/xconfig_to_configs.py --xconfig-file xconfig --config-dir configs
  nnet3-init nnet.config - | nnet3-copy --edits-config=edits - 0.raw
  bash -c 'seed=0; . utils/parse_options.sh; echo "$seed"' recipe --config options >seed
}
(cd clean && prepare true)
(cd given && prepare as_saved '\t')
for file in durations seed data/{text,frame_shift,data/raw_mfcc_data.ark} lang/L.fst G.fst rescoring/G.carpa \
  0.mdl graphs configs/final.config 0.raw; do
  expect_same_file {clean,given}/"$file"
done

cd clean
iconv -f UTF-8 -t UTF-16 lexicon >wide
expect_script_error UTF-16 ../utils/prepare_dict.sh wide dict
echo 'train-0000 soon' >data/utt2dur
expect_script_error data/utt2dur ../utils/fix_data_dir.sh data
mkdir uneven
printf '%s\n' '1_a 1' '10_a 10' >uneven/utt2spk
../utils/fix_data_dir.sh uneven
expect_script_error "speaker's and a dash" ../utils/validate_data_dir.sh --no-{feats,text,wav} uneven

# Names stay names.
speech=$(awk 'NR == 1 { print $2 }' data/wav.scp)
# shellcheck disable=SC2016
for name in 'take [0:9]' 'at 12:30' '$(touch ran)' '"it'\''s"; touch ran' 'a|touch ran'; do
  cp "$speech" "$name"
  expect_equal "$(echo "\`>ran\` $name" | wav-to-duration scp:- ark,t:-)" '`>ran` 1.815'
done
echo 'a touch ran |' >commands.scp
python3 -c 'import wave; wave.open("hollow.wav", "wb").setparams((1, 2, 8000, 0, "NONE", ""))'
wav-to-duration 'scp:echo hollow hollow.wav |' ark:/dev/null 2>said
grep 'WARNING.*hollow has no samples' said
CORTADO_FORBID_COMMANDS=1 expect_error forbidden wav-to-duration scp:commands.scp ark:/dev/null
CORTADO_FORBID_COMMANDS=1 expect_error forbidden copy-int-vector ark:text.int 'ark:| touch ran'
[ ! -e ran ] || fail 'a name ran as a command'
