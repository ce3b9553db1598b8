#!/usr/bin/env bash
# The benchmark runs each of its tasks, with this build standing in for Kaldi.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

"$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir . >/dev/null
mkdir model
cp -r conf exp/final.mdl lang/{HCLG.fst,words.txt} model
bench() {
  "$KALDI_ROOT/extras/bench/beside_kaldi.py" --repeats 1 --cortado "$CORTADO_BIN" --kaldi "$CORTADO_BIN" \
    --cortado-flags=--use-gpu=optional --kaldi-flags=--use-gpu=optional "$@"
}
figure() { sed -n "s/^Cortado.* $1=\([^ ]*\).*/\1/p" figures; }

bench train exp/5.raw exp/cegs.ark --den-fst lang/den.fst --minibatch-size 8 --xent-regularize 0 >figures
expect_between "$(figure objective)" -1 0.5
grep '^speed-up [0-9]' figures
bench decode model data/test/wav.scp --text data/test/text --copies 2 >figures
expect_between "$(figure wer)" 0 3
bench stream model data/test/wav.scp --text data/test/text --streams 40 >figures
expect_equal "$(figure results)" 40
expect_between "$(figure wer)" 0 3

draw=$KALDI_ROOT/extras/bench/draw_chart.py
cat - figures <<<'# <Streams> & more' | "$draw" /dev/stdin >chart.svg
grep -qF '>&lt;Streams&gt; &amp; more<' chart.svg
expect_equal "$(grep -c '99% within' chart.svg)" 2
printf '%s\n' 'Kaldi seconds=10' 'Cortado seconds=2' | "$draw" /dev/stdin >chart.svg
expect_equal "$(sed -n 's/^<rect x.* width="\([^"]*\)".*/\1/p' chart.svg | xargs)" '125.0 25.0'
"$draw" "$KALDI_ROOT/docs/chart.txt" >chart.svg
expect_same_file chart.svg "$KALDI_ROOT/docs/chart.svg"
expect_script_error 'no line starts' "$draw" data/test/text
expect_script_error words.txt bench decode conf data/test/wav.scp

"$KALDI_ROOT/extras/bench/xvector_bench.py" --repeats 1 --cortado "$CORTADO_BIN" --kaldi "$CORTADO_BIN" \
  --use-gpu no --width 8 --speakers 64 --copies 1 --utterances 5 >figures
expect_between "$(figure objective)" -4.5 -4
expect_equal "$(figure xvectors) $(figure gap)" '5 0'
