#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/../../../utils/launch.py" lang.prepare_chain_lang "$0" "$@"
