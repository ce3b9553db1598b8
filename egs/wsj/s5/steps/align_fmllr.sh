#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/../utils/launch.py" gmm.align_fmllr "$0" "$@"
