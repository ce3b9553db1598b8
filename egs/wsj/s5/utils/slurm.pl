#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/launch.py" launchers.slurm_pl "$0" "$@"
