#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/../../utils/launch.py" xvectors.extract_xvectors "$0" "$@"
