#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/launch.py" filters.utt2spk_to_spk2utt "$0" "$@"
