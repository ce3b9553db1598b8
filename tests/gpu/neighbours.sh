#!/usr/bin/env bash
# Trainers beside each other, and beside PyTorch.
# shellcheck source=tests/gpu/lib.sh
. "$(dirname "$0")/lib.sh"
set_training "${networks[0]}" cegs.ark

trainers=()
for n in {1..8}; do
  nnet3-chain-train "${training[@]}" "out.$n" 2>"log.$n" &
  trainers+=($!)
done
for n in {1..8}; do wait "${trainers[n - 1]}" || fail "trainer $n: $(tail -n 3 "log.$n")"; done
echo '8 trainers at once finished.'

# PyTorch takes 90% of the card; at each line that it reads, all but 1 GiB, and then none.
coproc holder {
  "${TORCH_PYTHON:-python3}" -u -c '
import torch
def take(size): return torch.empty(int(size), dtype=torch.uint8, device="cuda")
held = [take(0.9 * torch.cuda.mem_get_info()[1])]
input("most\n")
held.append(take(torch.cuda.mem_get_info()[0] - 2**30))
input("all\n")'
}
read -r _ <&"${holder[0]}"
nnet3-chain-train "${training[@]}" out 2>log || fail "beside PyTorch: $(tail -n 3 log)"
echo 'A trainer finished beside PyTorch holding 90%.'

echo >&"${holder[1]}"
read -r _ <&"${holder[0]}"
TMPDIR=$PWD expect_error 'Out of GPU memory' nnet3-chain-train "${training[@]}" out
"$KALDI_ROOT/extras/draw-memory.py" gpu-memory-*.tsv failure.svg
nnet3-chain-train --use-gpu=wait "${training[@]}" out 2>log &
waiter=$!
wait_for_line 'Waiting up to' log $waiter
echo >&"${holder[1]}"
wait $waiter || fail "after waiting: $(tail -n 3 log)"
echo 'On a full card one trainer failed with a report, and one waited and finished.'
