"""Where the programs under test are. WARPLINE_BUILD names a build folder other than build/."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("WARPLINE_BUILD", "build")).resolve()

AGENT = BUILD / "agent/libwarpline-agent.so"
COLLECTORD = BUILD / "collectord/collectord"
WARPLINE = BUILD / "cli/warpline"


def clean_env(**settings):
    """This environment without anything that steers Warpline, plus the given settings."""
    steering = ("WARPLINE_", "CUDA_INJECTION", "NVTX_INJECTION", "SLURM_", "NOTIFY_SOCKET")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(steering)}
    return kept | {name: str(value) for name, value in settings.items()}
