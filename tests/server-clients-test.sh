#!/usr/bin/env bash
# cortado-server with the clients that people have: PyPI's websockets and openai.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

[ -x "$CORTADO_BIN/cortado-server" ] || skip 'the build has no Boost, and so no cortado-server'
[ -n "${CLIENTS_PYTHON:-}" ] || skip 'CLIENTS_PYTHON names no Python with websockets and openai'
"$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir . >/dev/null
"$CLIENTS_PYTHON" -B "$KALDI_ROOT/tests/clients/server_clients.py" "$@"
