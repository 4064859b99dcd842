"""The programs that the slow tests fetch from conda-forge."""

import shutil
import subprocess


def fetch(prefix, *arguments):
    """Does nothing if the prefix exists or there is no micromamba. A failure leaves no prefix."""
    if prefix.exists() or not shutil.which("micromamba"):
        return
    create = ["micromamba", "create", "-qy", "--override-channels", "-c", "conda-forge"]
    if subprocess.run([*create, "-p", prefix, *arguments]).returncode != 0:
        shutil.rmtree(prefix, ignore_errors=True)
