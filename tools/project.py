"""The checkout's paths, and the way from Python to the scripts that install and download."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DEV_DIR = ROOT / ".dev"


def weir_binary() -> Path:
    return Path(os.environ.get("WEIR", ROOT / "build" / "weir")).resolve()


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def install(*groups: str) -> None:
    subprocess.run(["tools/install.sh", *groups], cwd=ROOT, check=True)


def download(name: str) -> Path:
    """The cache's folder of "kafka", "flink", "seaweedfs" or "mysql", fetched first if need be."""
    printed = subprocess.check_output(["tools/download.sh", name], cwd=ROOT, text=True)
    return Path(printed.strip())
