#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/../../../utils/launch.py" ivectors.get_pca_transform "$0" "$@"
