#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/../../../utils/launch.py" ivectors.prepare_online_decoding "$0" "$@"
