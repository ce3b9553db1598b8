#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/../utils/launch.py" decoding.decode "$0" "$@"
