#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/../../utils/launch.py" speakers.train_plda "$0" "$@"
