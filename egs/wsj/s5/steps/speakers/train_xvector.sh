#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/../../utils/launch.py" xvectors.train_xvector "$0" "$@"
