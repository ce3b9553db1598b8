#!/usr/bin/env python3
import os
import sys
from pathlib import Path

launch = Path(__file__).resolve().parents[2] / "utils/launch.py"
os.execv(sys.executable, [sys.executable, str(launch), "layers.xconfig_to_configs", *sys.argv])
