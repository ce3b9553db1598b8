#!/usr/bin/env bash
# Prometheus accepts the metrics of cortado-server, and they count what was served.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"

[ -x "$CORTADO_BIN/cortado-server" ] || skip 'the build has no Boost, and so no cortado-server'
command -v promtool >/dev/null || skip 'promtool is not installed'
"$KALDI_ROOT/egs/synthetic/s5/run.sh" --dir . --utterances 16 --test-utterances 3 >/dev/null

PATH=$CORTADO_BIN/../bench:$PATH PYTHONPATH=$KALDI_ROOT/tests/clients python3 -B - >scraped <<'END'
import subprocess
from served import WAVS, Path, Server, form
with Server() as server:
    load = ["server-load", "--streams=1", "--rounds=3", "--speed=99", str(server.port), "scp:data/test/wav.scp"]
    subprocess.run(load, check=True, stdout=subprocess.DEVNULL)
    for path in *WAVS, "exp/wer":
        server.upload(form(Path(path).read_bytes()))
    print(server.request("GET", "/metrics").body.decode(), end="")
END
promtool check metrics <scraped

metric() { awk -v name="$1" '$1 == name { print $2 }' scraped; }
for name in cortado_streams_total cortado_uploads_total 'cortado_final_latency_seconds_bucket{le="+Inf"}'; do
  expect_equal "$(metric "$name")" 3
done
expect_equal "$(metric 'cortado_refusals_total{reason="bad_request"}')" 1
read -ra bounds < <(wav-to-duration scp:data/test/wav.scp ark,t:- | awk '{ sum += $2 } END { print sum - 0.01, sum + 0.01 }')
expect_between "$(metric cortado_stream_audio_seconds_total)" "${bounds[@]}"
expect_between "$(metric cortado_upload_audio_seconds_total)" "${bounds[@]}"
expect_between "$(metric process_resident_memory_bytes)" 1e6 1e10
