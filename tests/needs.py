"""Marks for tests that need a program which `make test` does not install."""

import shutil
import subprocess

import pytest


def _works(*argv):
    return bool(shutil.which(argv[0])) and subprocess.run(argv, capture_output=True).returncode == 0


sandbox = pytest.mark.skipif(
    not _works("bwrap", "--ro-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "true"),
    reason="bubblewrap is missing, or can't start here",
)
git = pytest.mark.skipif(not _works("git", "--version"), reason="there is no git on PATH")
