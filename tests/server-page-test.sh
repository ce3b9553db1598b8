#!/usr/bin/env bash
# The page of cortado-server in Chromium: a chosen file, a dropped one, and the microphone.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

[ -x "$CORTADO_BIN/cortado-server" ] || skip 'the build has no Boost, and so no cortado-server'
browser=$(command -v chromium) || skip 'chromium is not installed'
"$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir . >/dev/null
HOME=$PWD python3 -B "$KALDI_ROOT/tests/clients/server_page.py" "$browser"
