#!/usr/bin/env python3
import os
import sys
from pathlib import Path

launch = Path(__file__).resolve().parents[3] / "utils/launch.py"
os.execv(sys.executable, [sys.executable, str(launch), "chain.train", *sys.argv])
