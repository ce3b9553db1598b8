#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/../../../utils/launch.py" ivectors.train_diag_ubm "$0" "$@"
