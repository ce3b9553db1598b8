# shellcheck shell=bash
# Sourced after corpus.sh by the drivers that compare decoders on an untrained network.

# Writes NAME.mdl, a recurrent network of the last four features, and loop.fst, which allows any pdfs.
make_random_model() {  # NAME FEATURE-DIM [IVECTOR-DIM]
  local input="Offset(last, -2), Offset(last, 3)${3:+, ReplaceIndex(ivector, t, 0)}"
  "$KALDI_ROOT/egs/wsj/s5/steps/nnet3/chain/gen_topo.py" 2:3 1 >topo
  gmm-init-mono topo 13 gmm.mdl tree
  printf '0 0 %s\n' '1 0' '2 1' '3 0' '4 2' '5 0' '6 3' | cat - <(echo 0) | fstcompile >loop.fst
  nnet3-init - - <<CONFIG | nnet3-am-init gmm.mdl - "$1.mdl"
input-node name=input dim=$2
${3:+input-node name=ivector dim=$3}
dim-range-node name=last input-node=input dim-offset=$(($2 - 4)) dim=4
component name=a type=AffineComponent input-dim=$((14 + ${3:-0})) output-dim=6 param-stddev=0.2
component name=b type=TanhComponent dim=6
component-node name=a component=a input=Append($input, IfDefined(Offset(b, -3)))
component-node name=b component=b input=a
output-node name=output input=a
CONFIG
}

# shellcheck disable=SC2034  # The drivers pass these.
chain_flags=(--frame-subsampling-factor=3 --acoustic-scale=1 --lattice-beam=0.1)

# From an archive of lattices to the acoustic costs of their best paths.
best_costs() {
  lattice-1best ark:- ark:- | nbest-to-linear ark:- ark:/dev/null ark:/dev/null ark:/dev/null ark,t:-
}
