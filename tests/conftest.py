import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keeps tests out of the user's cache, except for the models that they download."""
    with pytest.MonkeyPatch.context() as patch:
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        patch.setenv("HF_HOME", os.environ.get("HF_HOME") or str(home / "huggingface"))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell's background job ignores Ctrl-C, and so would the commands that tests send it to."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The reference data that sits beside the checkout and cannot be redistributed."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return folder


@pytest.fixture(scope="session")
def smoke_build(tmp_path_factory):
    """The folder of a finished `edge-aac build smoke`."""
    out = tmp_path_factory.mktemp("smoke")
    command = [sys.executable, "-m", "edge_aac", "build", "smoke", "--out", out]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert all(Path(line).is_dir() for line in done.stdout.splitlines())
    return out
