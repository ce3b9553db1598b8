#!/usr/bin/env bash
# The programs for graphs, alignment, lattices and pronunciation scores give
# stock Kaldi's results.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/stock.sh
. "$KALDI_ROOT/tests/stock.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"
link_steps

# The phones of "ten" begin with those of "zero", and "too" sounds like "two".
make_data 12 data
{ print_lexicon; printf '%s\n' 'ten I E A' 'too I O' 'oh O'; } >lexicon
prepare_dict.sh lexicon dict
prepare_lang.sh --position-dependent-phones false dict '<UNK>' scratch lang
for order in 1 3; do
  train_lm.sh --order $order data lang $order.arpa
  format_lm.sh lang $order.arpa lang$order
done
build_const_arpa_lm.sh 3.arpa lang carpa
echo --sample-frequency=8000 >mfcc.conf
steps/make_mfcc.sh --mfcc-config mfcc.conf data
steps/compute_cmvn_stats.sh data
steps/train_mono.sh --num-iters 4 --totgauss 40 data lang mono
mkgraph.sh lang1 mono graph
model=mono/final.mdl
apply-cmvn --utt2spk=ark:data/utt2spk scp:data/cmvn.scp scp:data/feats.scp ark:- | add-deltas ark:- ark:feats.ark
sym2int.pl -f 2- lang/words.txt data/text >text.int

# Runs the command with either toolkit, and compares what FILTER makes of its output.
expect_alike() {  # FILTER TOLERANCE COMMAND...
  "${@:3}" | $1 >ours.txt
  stock "${@:3}" | $1 >stock.txt
  expect_between "$(relative_gap ours.txt stock.txt)" 0 "$2"
}
expect_same() {  # FILTER COMMAND...
  "${@:2}" | $1 >ours.txt
  stock "${@:2}" | $1 >stock.txt
  [ -s ours.txt ] || fail "$2 gave nothing"
  expect_same_file ours.txt stock.txt
}

expect_same cat hmm-info $model
expect_same cat show-transitions lang/phones.txt $model
gmm-info $model | awk '/pdfs/ { printf "["; for (i = 0; i < $4; i++) printf " %d", i; print " ]" }' >occs
expect_same cat show-transitions lang/phones.txt $model occs

# Stored symbol tables stay where stock keeps them.
stock fstcompile --isymbols=lang/phones.txt --osymbols=lang/words.txt --keep_isymbols --keep_osymbols <<<$'0 1 #0 one\n1' >named.fst
stock fstcompile --isymbols=lang/words.txt --osymbols=lang/phones.txt --keep_isymbols --keep_osymbols <<<$'0 1 one O\n1' >back.fst
echo 2 >label
tables() { stock fstinfo | grep 'symbol table'; }
for command in fstdeterminizestar fstminimizeencoded fstrmepslocal fstpushspecial 'fstaddselfloops label label' \
  'fstrmsymbols label' 'fstrmsymbols --apply-to-output label' 'fstrmsymbols --remove-arcs label' 'fsttablecompose back.fst' \
  "add-self-loops --disambig-syms=lang/phones/disambig.int $model"; do
  # shellcheck disable=SC2086  # It holds several words.
  expect_same tables $command named.fst
done
entry_tables() { tail -c +3 | tables; }
expect_same entry_tables fstcopy 'scp:echo a named.fst |' ark:-

# Graphs are compared by the costs and the alignments that they lead to.
gmm-compute-likes $model ark:feats.ark ark:likes.ark
aligned() { gmm-align-compiled --acoustic-scale=0.1 $model ark:- ark:feats.ark ark:/dev/null ark,t:-; }
graph_flags=(--read-disambig-syms=lang/phones/disambig.int --transition-scale=1 --self-loop-scale=0.1 mono/tree "$model")
awk '{ print $1, "lang3/G.fst" }' text.int >grammars.scp
expect_alike aligned 1e-4 compile-train-graphs-fsts "${graph_flags[@]}" lang/L_disambig.fst scp:grammars.scp ark:-
awk 'NR == FNR { word = $1; $1 = $2 = ""; phones[word] = $0; next }
  { for (i = 2; i <= NF; i++) print $1 "." i - 2, phones[$i] }' lang/phones/align_lexicon.int text.int >phones.int
expect_alike aligned 1e-4 compile-train-graphs-without-lexicon "${graph_flags[@]}" ark:text.int ark:phones.int ark:-
compile-train-graphs mono/tree $model lang/L.fst ark:text.int ark:graphs.fsts
expect_same cat fstcopy ark:graphs.fsts ark,t:-
expect_alike aligned 1e-4 fstdeterminizestar ark:graphs.fsts ark:-
expect_same cat align-compiled-mapped --acoustic-scale=0.1 $model ark:graphs.fsts ark:likes.ark ark,t:-
expect_agreement 1e-5 align-compiled-mapped --acoustic-scale=0.1 $model ark:graphs.fsts ark:likes.ark ark:ali.ark

printf '%s\n' 'input-node name=input dim=39' \
  "component name=a type=AffineComponent input-dim=78 output-dim=$(($(wc -w <occs) - 2)) param-stddev=0.02" \
  "component name=b type=LogSoftmaxComponent dim=$(($(wc -w <occs) - 2))" \
  'component-node name=a component=a input=Append(input, Offset(input, 1))' 'component-node name=b component=b input=a' \
  'output-node name=output input=b' | nnet3-init - - | nnet3-am-init $model - nnet.mdl
network=(--use-gpu=no nnet.mdl ark:graphs.fsts ark:feats.ark)
expect_same cat nnet3-align-compiled "${network[@]}" ark,t:-
expect_agreement 1e-4 nnet3-align-compiled "${network[@]}" ark:/dev/null
expect_alike cat 1e-4 nnet3-align-compiled --write-per-frame-acoustic-loglikes=ark,t:- "${network[@]}" ark:/dev/null

nnet3-compute --use-gpu=no nnet.mdl ark:feats.ark ark:outputs.ark
ali-to-phones --per-frame $model ark:ali.ark ark:frames.ark
tr : '\n' <lang/phones/silence.csl | cat - lang/phones/nonsilence.int | awk '{ print $1, $1 < 3 ? 1 : $1 - 1 }' >phone.map
gop=(compute-gop --phone-map=phone.map --skip-phones-string=0:1 "$model" ark:ali.ark ark:frames.ark ark:outputs.ark)
expect_agreement 1e-5 "${gop[@]}" ark:/dev/null
expect_alike cat 1e-5 "${gop[@]}" ark,t:- ark:/dev/null

# Lattices are compared by the costs of their best sentences, well within any beam.
search=(--acoustic-scale=0.02 --beam=30 --lattice-beam=7 "$model" graph/HCLG.fst)
gmm-latgen-faster "${search[@]}" ark:feats.ark ark:lat.ark
gmm-latgen-faster --determinize-lattice=false "${search[@]}" ark:feats.ark ark:raw.ark
gmm-latgen-faster --lattice-beam=4 --acoustic-scale=0.05 $model graph/HCLG.fst "ark:subset-feats --n=9 ark:feats.ark ark:- |" ark:other.ark
best_costs() {
  lattice-to-nbest --acoustic-scale=0.02 --n=3 ark:- ark:- |
    nbest-to-linear ark:- ark:/dev/null ark:/dev/null ark,t:graph.txt ark,t:acoustic.txt
  paste graph.txt acoustic.txt | awk '{ cost = $2 + 0.02 * $4 } $1 ~ /-1$/ { best = cost } cost < best + 3 { print cost }'
}
expect_alike best_costs 1e-5 gmm-latgen-biglm-faster "${search[@]}" 'fstproject --project_output lang1/G.fst |' \
  'fstproject --project_output lang3/G.fst | fstarcsort |' ark:feats.ark ark:-
expect_alike best_costs 1e-5 lattice-lmrescore-pruned --acoustic-scale=0.02 lang{1,3}/G.fst ark:lat.ark ark:-
expect_alike best_costs 1e-5 lattice-lmrescore-pruned --acoustic-scale=0.02 --lm-scale=0.5 --add-const-arpa lang1/G.fst \
  carpa/G.carpa ark:lat.ark ark:-
for words in true false; do
  expect_alike best_costs 1e-5 lattice-determinize-phone-pruned --acoustic-scale=0.02 --word-determinize=$words $model ark:raw.ark ark:-
done
frame_costs() { lattice-copy --write-compact=false ark:- ark,t:- | awk 'NF == 5 && $3 { sub(/.*,/, "", $5); print $5 }' | sort -n; }
expect_alike frame_costs 1e-5 lattice-determinize-phone-pruned --beam=0.01 --write-compact=false $model ark:raw.ark ark:-
expect_alike frame_costs 1e-5 lattice-scale --acoustic-scale=2 --write-compact=false ark:raw.ark ark:-
lattice-to-nbest --acoustic-scale=0.02 --n=4 ark:lat.ark ark:nbest.ark
expect_alike best_costs 1e-5 nbest-to-lattice ark:nbest.ark ark:-
expect_alike best_costs 1e-4 lattice-combine --acoustic-scale=0.02 --lat-weights=0.2:0.8 ark:lat.ark ark:other.ark ark:-
expect_alike best_costs 1e-5 lattice-interp --alpha=0.3 ark:lat.ark ark:other.ark ark:-
expect_alike best_costs 1e-5 lattice-compose ark:lat.ark 'ark:lattice-project ark:other.ark ark:- |' ark:-
expect_alike best_costs 1e-5 lattice-limit-depth --acoustic-scale=0.02 --max-arcs-per-frame=6 ark:lat.ark ark:-

expect_same cat lattice-copy-backoff ark:lat.ark ark:other.ark ark,t:-
expect_same cat lattice-rmali ark:lat.ark ark,t:-
expect_same cat lattice-project ark:lat.ark ark,t:-
expect_same cat lattice-project --project-output=false ark:raw.ark ark,t:-
as_numbers() { awk 'NF == 1 || NF == 3 { $4 = "0,0" } 1' | tr ',_\t' '   '; }  # Text leaves out costs of zero.
for flag in --push-strings={true,false} --push-weights=false; do
  expect_alike as_numbers 1e-5 lattice-push "$flag" ark:lat.ark ark,t:-
done
expect_agreement 1e-6 lattice-depth ark:lat.ark
expect_alike as_numbers 1e-6 lattice-arc-post --acoustic-scale=0.02 --print-alignment $model ark:lat.ark -

# The posterior of each word at each time, since arcs may be shared differently.
word_times() {
  lattice-arc-post --acoustic-scale=0.02 --min-post=0 ark:- - |
    awk '$3 { sum[$1 " " $2 " " $3 " " $5] += $4 } END { for (word in sum) print word, 100 * sum[word] }' | sort
}
expect_alike word_times 1e-4 lattice-align-words-lexicon --max-expand=10 lang/phones/align_lexicon.int $model ark:lat.ark ark:-

lattice-1best ark:lat.ark ark:- | lattice-align-words-lexicon lang/phones/align_lexicon.int $model ark:- ark:words.ark
expect_same cat nbest-to-ctm ark:words.ark -

awk '{ $2 = ""; $NF = $NF " 7 8"; print }' text.int >wrong.int
expect_same cat lattice-oracle --wildcard-symbols=8 ark:lat.ark ark:wrong.int ark:/dev/null ark,t:-
expect_same cat lattice-oracle ark:lat.ark ark:wrong.int ark,t:-
expect_alike best_costs 1e-5 lattice-oracle --write-lattices=ark:- ark:lat.ark ark:wrong.int ark:/dev/null
