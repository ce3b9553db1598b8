#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/../../utils/launch.py" speakers.score_trials "$0" "$@"
