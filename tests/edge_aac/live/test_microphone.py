"""Through PortAudio and ALSA's file plug-in, which plays a file as a microphone."""

import json
import subprocess
import sys
from ctypes.util import find_library
from importlib.util import find_spec

import numpy as np
import pytest

from edge_aac.errors import EdgeAacError
from edge_aac.live.microphone import Microphone
from tests.stand_in_model import tone, write_stand_in

pytestmark = pytest.mark.skipif(
    not (find_spec("sounddevice") and find_library("portaudio") and find_library("asound")),
    reason="needs the listen extra, PortAudio and ALSA",
)

LISTEN = [sys.executable, "-m", "edge_aac", "listen"]
ALSA = """pcm.virtual {{
    type plug
    slave {{
        format S16_LE
        rate 48000
        channels 2
        pcm {{ type file; slave.pcm {{ type null }}; file "/dev/null"; infile "{}" }}
    }}
}}
"""


def test_a_virtual_microphone_is_listed_and_heard(tmp_path, monkeypatch):
    # It has no clock and runs flat out, so only the first seconds are sure to be heard.
    stereo = np.stack([tone("dog_barking", 30, 48_000), tone("siren", 30, 48_000)], axis=1)
    (stereo * 32_767).astype("<i2").tofile(tmp_path / "room.raw")
    (tmp_path / ".asoundrc").write_text(ALSA.format(tmp_path / "room.raw"))
    monkeypatch.setenv("HOME", str(tmp_path))
    assert "virtual" in subprocess.check_output([*LISTEN, "--devices"], text=True)
    model = write_stand_in(tmp_path / "model").folder
    command = [*LISTEN, "--model", model, "--sounds", tmp_path, "--format", "jsonl"]
    wrong = subprocess.run([*command, "--input", "nowhere"], capture_output=True, text=True)
    assert wrong.returncode == 1 and "--devices" in wrong.stderr
    command += ["--input", "virtual", "--rate", "48000", "--channel", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert json.loads(process.stdout.readline())["alerts"] == ["siren"]
        finally:
            process.terminate()
        process.communicate(timeout=30)
    assert process.returncode == 0


def test_of_two_with_one_name_the_number_decides(monkeypatch):
    import sounddevice

    # ALSA cannot give two devices one name, as other systems do.
    twin = {"name": "USB mic", "max_input_channels": 1, "default_samplerate": 16_000}
    twins = [{**twin, "index": index} for index in range(2)]

    def refuse(device, **_):
        raise sounddevice.PortAudioError(f"device {device} is busy")

    monkeypatch.setattr(sounddevice, "query_devices", lambda *key: twins[key[0]] if key else twins)
    monkeypatch.setattr(sounddevice, "InputStream", refuse)
    with pytest.raises(EdgeAacError, match="device 1 is busy"):
        next(iter(Microphone("1", None, None)))
