#!/usr/bin/env bash
# The Python package, installed with pip, and its example.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
python=${TORCH_PYTHON:-python3}
"$python" -c 'import numpy, pip, setuptools, torch' 2>/dev/null || skip 'TORCH_PYTHON does not name a Python with PyTorch'

cp -r "$KALDI_ROOT/extras/python" package
CORTADO_LIBRARY=$CORTADO_BIN/../lib/libcortado.so \
  "$python" -m pip install -q --no-index --no-deps --no-build-isolation --target site ./package
export PYTHONPATH=$PWD/site
"$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir . >/dev/null
mkdir model
cp -r conf exp/final.mdl lang/{HCLG.fst,words.txt,word_boundary.int} model
"$python" -B "$KALDI_ROOT/tests/python_package.py"
"$python" -B "$KALDI_ROOT/tests/python_training.py"
"$python" -B "$KALDI_ROOT/tests/python_safety.py"
expect_script_error forbidden "$python" -c 'import cortado, sys
cortado.forbid_commands()
try: list(cortado.read_table("ark:touch ran |"))
except cortado.CortadoError as error: sys.exit(f"ERROR {error}")'
[ ! -e ran ] || fail 'a forbidden command ran'

cp -r model plain
sed -i '/acoustic-scale\|subsampling/d' plain/conf/online.conf
warnings() {
  "$python" -c "import cortado, logging; logging.basicConfig(); cortado.Recognizer('$1')" 2>&1 |
    grep -c '^WARNING:cortado:.*chain model'
}
expect_equal "$(warnings plain) $(warnings model)" '1 0'

memory=("$python" -B "$KALDI_ROOT/tests/gpu/stream_memory.py")
speech=$(awk 'NR == 1 { print $2 }' data/test/wav.scp)
"${memory[@]}" turns model "$speech" --heap --minutes 0.5 --streams 12
"${memory[@]}" long model "$speech" --heap --minutes 36 --settling-minutes 12 max-channel-mem=300000

"$python" package/examples/train_chain.py --epochs 3 lang/den.fst exp/cegs.ark 2>/dev/null | tee trained
expect_between "$(awk '/^epoch 1/ { first = $4 } /^epoch 3/ { print $4 - first }' trained)" 0.1 10
expect_between "$(awk '/^Cortado held/ { print $5 }' trained)" 0 300
