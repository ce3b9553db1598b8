#!/usr/bin/env bash
exec python3 "$(dirname "$(realpath "$0")")/launch.py" slurm.slurm_pl "$0" "$@"
