#!/usr/bin/env bash
# The lattice programs, on lattices small enough to work out by hand.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

# Phone 1 is silence, and phones 2w and 2w + 1 make word w. Transition id 2p
# enters phone p and 2p - 1 repeats it.
PYTHONDONTWRITEBYTECODE=1 "$KALDI_ROOT/egs/synthetic/s5/local/make_lang.py" lang
nnet3-init "$KALDI_ROOT/egs/synthetic/s5/conf/network.config" - |
  nnet3-am-init lang/tree lang/topo - final.mdl

# Silence, then word 1 or 2, then word 3. Arcs do not end where words do.
cat >lat.txt <<'END'
utt
0 1 1 1,2,2_1_4
0 2 2 0.5,4,2_8_7
1 3 3 0,0,3_6_12
2 3 3 0,0,10_9_12
3 1,0,14_13

END
lattice-copy ark:lat.txt ark:lat.ark
expect_equal "$(lattice-copy ark:lat.ark ark,t:-)" "$(lattice-copy ark:lat.txt ark,t:-)"

best_words() { lattice-best-path "$@" ark:- ark,t:-; }
expect_equal "$(best_words <lat.ark)" 'utt 1 3'
expect_equal "$(best_words --acoustic-scale=0.1 <lat.ark)" 'utt 2 3'
expect_equal "$(lattice-scale --inv-acoustic-scale=10 ark:lat.ark ark:- | best_words)" 'utt 2 3'
expect_equal "$(lattice-copy --write-compact=false ark:lat.ark ark:- |
  lattice-determinize-pruned --beam=1 ark:- ark:- | best_words --acoustic-scale=0.1)" 'utt 1 3'
expect_equal "$(cat lat.ark lat.ark | lattice-determinize-pruned-parallel --num-threads=2 ark:- ark,t:-)" \
  "$(cat lat.ark lat.ark | lattice-determinize-pruned ark:- ark,t:-)"
expect_equal "$(lattice-prune --beam=1 ark:lat.ark ark:- | best_words --acoustic-scale=0.1)" 'utt 1 3'

graph_costs() {
  lattice-to-nbest --n=5 ark:- ark:- | nbest-to-linear ark:- ark:/dev/null ark:/dev/null ark,t:-
}
expect_equal "$(lattice-add-penalty --word-ins-penalty=2 ark:lat.ark ark:- | graph_costs)" \
  $'utt-1 6\nutt-2 5.5'

align() { lattice-align-words lang/word_boundary.int final.mdl ark:- ark:-; }
expect_equal "$(lattice-1best ark:lat.ark ark:- | align | nbest-to-ctm --frame-shift=0.03 ark:- -)" \
  $'utt 1 0.06 0.09 1\nutt 1 0.15 0.09 3'
# The paths' costs differ by 1.5, so the better has probability 0.82.
expect_equal "$(align <lat.ark | lattice-to-ctm-conf ark:- -)" \
  $'utt 1 0.02 0.03 1 0.82\nutt 1 0.05 0.03 3 1.00'
expect_between "$(lattice-to-post ark:lat.ark ark:- | post-to-pdf-post final.mdl ark:- ark,t:- |
  awk '$7 == 1 { print $8 }')" 0.817 0.818

# The best path is "1 3", but most of the probability is on "2" and then on "3".
printf 'utt\n0 1 1 0.9,0,2\n0 2 2 0.5,0,2\n1 3 3 0,0,2\n2 3 3 0.7,0,2\n2 3 4 0.7,0,2\n3\n\n' >risk.txt
expect_equal "$(lattice-to-ctm-conf ark:risk.txt - | cut -d ' ' -f 5)" $'2\n3'
expect_equal "$(lattice-to-ctm-conf --decode-mbr=false ark:risk.txt - | cut -d ' ' -f 5)" $'1\n3'
expect_equal "$(lattice-mbr-decode ark:risk.txt ark,t:-)" 'utt 2 3'

# Word 3 has a bigram after word 2, and backs off after word 1.
printf '0 1 1 1 1\n0 2 2 2 1\n1 0 0 0 4\n2 0 0 0 4\n2 0 3 3 0.25\n0 0 3 3 2\n0 0.5\n' | fstcompile >G.fst
expect_equal "$(lattice-lmrescore ark:lat.ark G.fst ark:- | graph_costs)" $'utt-1 3.25\nutt-2 9.5'
expect_equal "$(lattice-lmrescore ark:lat.ark G.fst ark:- |
  lattice-lmrescore --lm-scale=-1 ark:- G.fst ark:- | graph_costs)" $'utt-1 2\nutt-2 1.5'

# Word 3 must now take its bigram, although backing off would be cheaper.
printf '0 1 1 1 1\n0 2 2 2 1\n1 0 9 0 4\n2 0 9 0 1\n2 0 3 3 7\n0 0 3 3 2\n0 0.5\n' | fstcompile >new.fst
expect_equal "$(lattice-lmrescore-pruned G.fst new.fst ark:lat.ark ark:- | graph_costs)" $'utt-1 2\nutt-2 8.25'

# A lexicon gives the times that word boundaries do, and keeps a word that is cut off.
printf '0 0 1\n1 1 2 3\n2 2 4 5\n3 3 6 7\n3 3 6\n' >lexicon.int
by_lexicon() { lattice-align-words-lexicon "$@" lexicon.int final.mdl ark:- ark:-; }
expect_equal "$(by_lexicon <lat.ark | lattice-to-ctm-conf ark:- -)" "$(align <lat.ark | lattice-to-ctm-conf ark:- -)"
printf 'cut\n0 1 1 0,0,2_4_6_8\n1\n\n' >partial.txt
by_lexicon --partial-word-label=7 <partial.txt >partial.ark && fail 'a word that is cut off passed'
expect_equal "$(nbest-to-ctm ark:partial.ark -)" $'cut 1 0.010 0.020 1\ncut 1 0.030 0.010 7'
printf 'alien\n0 1 1 0,0,12_12\n1\n\n' >alien.txt
by_lexicon --output-if-empty <alien.txt >alien.ark && fail 'the wrong phones passed'
expect_equal "$(lattice-copy ark:alien.ark ark,t:-)" "$(lattice-copy ark:alien.txt ark,t:-)"

# Scripts add up these lines.
echo 'utt 2 5 3 4' >text.int
expect_equal "$(lattice-oracle --wildcard-symbols=5 ark:lat.ark ark:text.int ark,t:- 2>log)" 'utt 2 3'
expect_equal "$(grep -w Overall log | cut -d ' ' -f 3-)" \
  'Overall %WER 33.3333 [ 1 / 3, 0 insertions, 1 deletions, 0 substitutions ]'
expect_equal "$(lattice-depth ark:lat.ark 2>&1 | grep -w Overall | cut -d ' ' -f 3-)" 'Overall density is 1.75 over 8 frames.'

echo '0 0' >bad.int
expect_error bad.int lattice-align-words-lexicon bad.int final.mdl ark:lat.ark ark:/dev/null
expect_error --lat-weights lattice-combine --lat-weights=1 ark:lat.ark ark:lat.ark ark:/dev/null
expect_error 'Lattice utt' nbest-to-lattice ark:lat.ark ark:/dev/null
expect_error --phi-label lattice-compose --phi-label=9 ark:lat.ark ark:lat.ark ark:/dev/null
printf '0 0 9 0\n0\n' | fstcompile >unprojected.fst
expect_error fstproject lattice-lmrescore ark:lat.ark unprojected.fst ark:/dev/null
expect_error lattice-1best nbest-to-ctm ark:lat.ark -
expect_error ark:ctm nbest-to-ctm ark:lat.ark ark:ctm
expect_error --precision nbest-to-ctm --precision=2000000000 ark:lat.ark -
expect_error --confidence-digits lattice-to-ctm-conf --confidence-digits=2000000000 ark:lat.ark -
expect_error --delta lattice-determinize-pruned --delta=-1 ark:lat.ark ark:/dev/null
head -c 100 lat.ark >cut.ark
expect_error cut.ark lattice-best-path ark:cut.ark
printf 'loop\n0 1 1 0,0,2\n1 0 1 0,0,2\n1\n\n' >cycle.txt
expect_error 'Lattice loop' lattice-best-path ark:cycle.txt
