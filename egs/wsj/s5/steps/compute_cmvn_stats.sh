#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/../utils/launch.py" features.compute_cmvn_stats "$0" "$@"
