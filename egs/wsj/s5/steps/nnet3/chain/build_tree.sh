#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/../../../utils/launch.py" gmm.build_chain_tree "$0" "$@"
