#!/usr/bin/env bash
# The data-directory commands, the text filters, run.pl and xconfig.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/corpus.sh
. "$KALDI_ROOT/tests/corpus.sh"
link_steps

keys() { cut -d ' ' -f 1 "$1" | xargs; }

mkdir data
printf '%s\n' 'b-1 b' 'a-2 a' 'a-1 a' 'b-2 b' >data/utt2spk
printf '%s\n' 'a-1 one' 'a-2 two words' 'b-1 three' 'c-1 spare' >data/text
printf '%s\n' 'a-1 x 0 2' 'a-2 x 2 2.9' 'b-1 y 0 4.5' 'b-2 z 0 1' >data/segments
printf '%s\n' 'x x.wav' 'y y.wav' 'z z.wav' >data/wav.scp
expect_script_error fix_data_dir.sh validate_data_dir.sh --no-feats data
fix_data_dir.sh data
validate_data_dir.sh --no-feats data
expect_equal "$(cat data/spk2utt)" $'a a-1 a-2\nb b-1'
expect_equal "$(keys data/wav.scp)" 'x y'
grep -q spare data/.backup/text
expect_script_error make_mfcc.sh validate_data_dir.sh data

printf '%s\n' 'a-1 2' 'a-2 0.9' 'b-1 4.5' >data/utt2dur
subset_data_dir.sh --shortest data 1 shortest
expect_equal "$(cat shortest/text shortest/wav.scp)" $'a-2 two words\nx x.wav'
subset_data_dir.sh --per-spk data 1 each
expect_equal "$(keys each/text)" 'a-1 b-1'
split_data.sh data 2
expect_equal "$(keys data/split2/1/text)" 'a-1 a-2'
expect_script_error --per-utt split_data.sh data 3
split_data.sh --per-utt data 3
combine_data.sh whole data/split3utt/{3,1,2}
expect_same_file whole/segments data/segments
expect_script_error 'a-1 occurs twice' combine_data.sh twice data each

utils/data/perturb_data_dir_speed_3way.sh data sp
validate_data_dir.sh --no-feats sp
expect_equal "$(grep b-1 sp/segments)" $'b-1 y 0 4.5\nsp0.9-b-1 sp0.9-y 0.000 5.000\nsp1.1-b-1 sp1.1-y 0.000 4.091'
expect_equal "$(grep sp0.9-b sp/utt2uniq)" 'sp0.9-b-1 b-1'

printf '%s\n' '<eps> 0' 'one 1' 'two 2' '<UNK> 3' >words.txt
expect_equal "$(sym2int.pl --map-oov '<UNK>' -f 2- words.txt data/text | int2sym.pl -f 2- words.txt)" \
  $'a-1 one\na-2 two <UNK>\nb-1 <UNK>'
expect_script_error 'words is not in words.txt' sym2int.pl -f 2- words.txt data/text
expect_equal "$(filter_scp.pl --exclude each/text data/utt2dur)" 'a-2 0.9'
expect_equal "$(spk2utt_to_utt2spk.pl data/spk2utt)" "$(cat data/utt2spk)"

# A second job at the same time would find the folder there.
run.pl --mem 2G --gpu 0 --max-jobs-run 1 JOB=2:4 log/echo.JOB.log \
  mkdir alone '&&' echo 'job  JOB' '|' tr j J '>out.JOB' '&&' sleep 0.1 '&&' rmdir alone
[ "$(cat out.{2,4})" = $'Job  2\nJob  4' ] || fail "the jobs wrote $(cat out.*)"
grep -q '^# Ended (code 0)' log/echo.3.log
if run.pl JOB=1:3 log/test.JOB.log test JOB -ne 2 2>errors; then fail 'a failed job went unnoticed'; fi
grep -q '1 / 3 failed, log is in log/test.2.log' errors
expect_script_error 'must hold JOB' run.pl JOB=1:2 log/shared.log true

expand() {  # LAYER...
  printf '%s\n' 'input name=input dim=6' "$@" 'output-layer name=output dim=3' >network.xconfig
  steps/nnet3/xconfig_to_configs.py --xconfig-file network.xconfig --config-dir configs
}
expand 'relu-renorm-layer name=a input=Append(-2,0,1) dim=8' 'tdnnf-layer name=b dim=8 bottleneck-dim=2 time-stride=3'
expect_equal "$(cat configs/vars)" $'model_left_context=5\nmodel_right_context=4'
# 19 * 8 in a, 16 * 2 and 5 * 8 in b, and 9 * 3 in the output.
expect_equal "$(nnet3-info configs/ref.raw | grep ^num-parameters)" 'num-parameters: 251'
cp configs/ref.raw first.raw
echo 'output-layer name=other input=a.relu dim=5' >more.xconfig
steps/nnet3/xconfig_to_configs.py --xconfig-file more.xconfig --config-dir configs --existing-model first.raw \
  --nnet-edits 'remove-output-nodes name=output; rename-node old-name=other new-name=output'
expect_equal "$(cat configs/vars)" $'model_left_context=2\nmodel_right_context=1'
expect_equal "$(nnet3-info configs/ref.raw | grep ^num-parameters)" 'num-parameters: 296'
expand 'batchnorm-component name=normal include-in-init=true' 'fixed-affine-layer name=lda input=Append(-1,0,1) delay=1' \
  'relu-renorm-layer name=a dim=8 add-log-stddev=true dropout-per-dim=true ng-affine-options="alpha=2 max-change=3"'
expect_equal "$(nnet3-init configs/init.config - | nnet3-info - | grep -e -context:)" $'left-context: 0\nright-context: 2'
nnet3-info configs/ref.raw >summary
grep -q 'name=a.affine .* output-dim=7, .* max-change=3, .* alpha=2$' summary || fail 'options were lost'
expect_script_error 'res2-block is not supported' expand 'res2-block name=a'
expect_script_error "'wide' is not of the form" expand 'relu-layer wide name=a dim=4'
expect_script_error 'option dims is not supported' expand 'relu-layer name=a dim=4 dims=4'
expect_script_error 'no earlier layer is named b' expand 'relu-layer name=a input=b dim=4'
[ ! -e configs/vars ] || fail 'a refused network left the older one looking whole'
