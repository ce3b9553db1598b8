#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/launch.py" grammar.train_lm "$0" "$@"
