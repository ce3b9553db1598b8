#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/../../../utils/launch.py" vocabulary.change_vocabulary "$0" "$@"
