#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/../utils/launch.py" decoding.rescore_const_arpa "$0" "$@"
