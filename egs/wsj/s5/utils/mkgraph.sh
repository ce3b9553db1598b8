#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/launch.py" graphs.mkgraph "$0" "$@"
