#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/launch.py" lang.prepare_lang "$0" "$@"
