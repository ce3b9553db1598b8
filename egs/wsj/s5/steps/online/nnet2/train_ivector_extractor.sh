#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/../../../utils/launch.py" ivectors.train_extractor "$0" "$@"
