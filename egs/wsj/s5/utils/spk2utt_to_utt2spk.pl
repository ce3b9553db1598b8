#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/launch.py" filters.spk2utt_to_utt2spk "$0" "$@"
