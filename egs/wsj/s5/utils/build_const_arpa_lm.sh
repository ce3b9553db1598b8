#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/launch.py" grammar.build_const_arpa "$0" "$@"
