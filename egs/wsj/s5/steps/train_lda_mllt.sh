#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/../utils/launch.py" gmm.train_lda_mllt "$0" "$@"
