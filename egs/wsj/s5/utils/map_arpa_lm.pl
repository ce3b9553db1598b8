#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/launch.py" filters.map_arpa_lm "$0" "$@"
