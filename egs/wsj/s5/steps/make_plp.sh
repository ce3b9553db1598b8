#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/../utils/launch.py" features.make_plp "$0" "$@"
