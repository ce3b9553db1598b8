#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/../launch.py" recordings.from_folder "$0" "$@"
