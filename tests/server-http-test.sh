#!/usr/bin/env bash
# cortado-server under its load generator, and with uploads, limits and bad clients.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

[ -x "$CORTADO_BIN/cortado-server" ] || skip 'the build has no Boost, and so no cortado-server'
"$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir . >/dev/null

server=(timeout 60 cortado-server --port=0)
for flag in --port=65536 --host=nowhere --sample-rate=0 --idle-timeout=0 --allowed-origins=example.org; do
  expect_error "${flag%=*}" "${server[@]}" $flag exp/model
done
for variable in VOSK_SPK_MODEL_PATH=speakers VOSK_ALTERNATIVES=many CORTADO_API_KEY=; do
  expect_error "${variable%=*}" env $variable "${server[@]}" exp/model
done

PATH=$CORTADO_BIN/../bench:$PATH python3 -B "$KALDI_ROOT/tests/clients/server_http.py" "$@"
