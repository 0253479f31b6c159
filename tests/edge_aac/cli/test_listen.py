import json
import os
import pty
import signal
import subprocess
import sys
import wave
from datetime import datetime
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest
from typer.testing import CliRunner

from edge_aac import Captioner, EdgeAacError
from edge_aac.cli import app
from edge_aac.live.learned import Library
from edge_aac.model import Model, write_model
from tests.media import write_wav
from tests.stand_in_model import tone, write_stand_in

LISTEN = [sys.executable, "-m", "edge_aac", "listen", "--model", "model", "--backend", "cpu"]
JSONL = [*LISTEN, "--format", "jsonl"]
SIREN = np.concatenate([tone(None, 2), tone("siren", 2)])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    write_stand_in(tmp_path / "model")


def pcm(samples):
    return (samples * 32_767).astype("<i2").tobytes()


def run(*arguments, **options):
    return subprocess.run([*JSONL, *arguments], capture_output=True, timeout=60, **options)


def alerts(done):
    return [json.loads(line)["alerts"] for line in done.stdout.splitlines()]


def learn(*arguments):
    return CliRunner().invoke(app, ["learn", "--model", "model", *arguments])


def bell(pitch=1234):
    times = np.arange(16_000) / 16_000
    return (0.3 * np.sin(2 * np.pi * pitch * times) * np.exp(-times)).astype(np.float32)


def test_a_long_piped_recording_loses_nothing_and_drives_the_example():
    done = run("--input", "-", input=pcm(np.tile(np.pad(SIREN, (0, 96_000)), 12)) + b"\0")
    assert done.returncode == 0 and alerts(done) == [["siren"], []] * 12
    assert datetime.fromisoformat(json.loads(done.stdout.splitlines()[0])["time"]).tzinfo
    example = Path(__file__).parents[3] / "examples/haptics.py"
    assert (
        subprocess.check_output([sys.executable, example], input=done.stdout) == b"\asiren\n" * 12
    )


def test_one_channel_of_a_file():
    write_wav(Path("two.wav"), np.stack([tone("siren", 2), tone("dog_barking", 2)], axis=1))
    assert alerts(run("--input", "two.wav", "--channel", "2")) == [["dog_barking"], []]
    assert b"no channel 3" in run("--input", "two.wav", "--channel", "3").stderr
    missing = run("--input", "gone.wav")
    assert missing.returncode == 1 and b"'gone.wav': no such file" in missing.stderr


def test_a_wav_on_stdin_is_not_misread_as_pcm():
    with wave.open("a.wav", "wb") as file:
        file.setparams((1, 2, 8_000, 0, "NONE", ""))
        file.writeframes(pcm(tone("siren", 2, 8_000)))
    content = Path("a.wav").read_bytes()
    assert b"8000 Hz" in run("--input", "-", input=content).stderr
    assert alerts(run("--input", "-", "--rate", "8000", input=content)) == [["siren"], []]


@pytest.mark.parametrize("options", [[""], ["siren", "--mute", "rain, siren"]])
def test_alerts_cannot_be_switched_off_by_a_slip(options):
    done = run("--input", "-", "--alerts", *options, input=b"")
    assert done.returncode == 2 and b"--alerts" in done.stderr


def test_a_pipe_is_not_read_as_a_file():
    done = run("--input", "/dev/stdin", input=pcm(SIREN))
    assert done.returncode == 2 and b"not a regular file" in done.stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, "closed pipe"])
def test_it_ends_cleanly_and_leaves_no_alert_standing(ending):
    with subprocess.Popen([*JSONL, "--input", "-"], 0, stdin=PIPE, stdout=PIPE, stderr=PIPE) as it:
        it.stdin.write(pcm(SIREN))
        assert json.loads(it.stdout.readline())["alerts"] == ["siren"]
        if ending == "closed pipe":
            it.stdout.close()
        else:
            it.send_signal(ending)
            assert json.loads(it.stdout.readline())["alerts"] == []
        assert it.wait(30) == 0 and b"Error" not in it.stderr.read()


def test_a_terminal_gets_the_view(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    with subprocess.Popen([*LISTEN, "--input", "-"], 0, stdin=PIPE, stdout=terminal) as it:
        os.close(terminal)
        it.stdin.write(pcm(SIREN))
        shown = b""
        while b"ALERT" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert b"dBFS" in shown and b"a siren wails" in shown and it.returncode == 0


def test_a_learned_sound_alerts_with_its_own_model_only():
    for index in range(3):
        write_wav(Path(f"{index}.wav"), np.pad(bell(1230 + 4 * index), 8_000 * index))
    assert learn("my_bell", "0.wav", "1.wav").exit_code == 0
    assert learn("my_bell", "1.wav", "2.wav").exit_code == 0
    assert learn("--list").stdout == "my_bell  recordings: 3  model: stand-in\n"
    room = np.concatenate([np.pad(bell(pitch), 64_000) for pitch in (600, 1234)])
    heard = run("--input", "-", input=pcm(room))
    assert alerts(heard) == [["my_bell"], []]
    assert 13 < json.loads(heard.stdout.splitlines()[0])["end"] < 14

    model = Model.open("model")
    write_model(model.folder, model.info, {"cpu": model.graph("cpu")})
    heard = run("--input", "-", input=pcm(room))
    assert not alerts(heard) and b"my_bell, which was learned with another model" in heard.stderr
    with pytest.raises(EdgeAacError, match="another model"):
        Captioner.load("model", "cpu").stream(16_000, learned=Library().sounds())
    assert learn("--remove", "my_bell").exit_code == 0 and not learn("--list").stdout


def test_only_this_models_unreadable_sound_stops_listening():
    write_wav(Path("bell.wav"), bell())
    learn("mine", "bell.wav")
    [path] = Library().folder.iterdir()
    path.with_name("old.0123.sound.json").write_text("{")
    assert alerts(run("--input", "-", input=pcm(SIREN))) == [["siren"], []]
    path.write_text('{"format_version": 2}')
    assert b"`edge-aac learn --remove mine`" in run("--input", "-", input=b"").stderr


def test_learn_names_what_is_wrong_and_saves_nothing():
    write_wav(Path("bell.wav"), bell())
    write_wav(Path("silent.wav"), tone(None, 1))
    write_wav(Path("long.wav"), tone("rain", 125))
    for arguments, cause in [
        (["mine", "bell.wav", "silent.wav"], "silent.wav: it is silent"),
        (["mine", "long.wav"], "limit of 120 s"),
        (["../mine", "bell.wav"], "letters"),
        (["siren", "bell.wav"], "my_siren"),
        (["--remove", "mine"], "no learned sound"),
    ]:
        assert cause in str(learn(*arguments).exception)
    assert learn("mine").exit_code == 2 and not Library().sounds()

    learn("mine", "bell.wav")
    [path] = Library().folder.iterdir()
    for content, cause in [('{"format_version": 2}', "version 2"), ("{", "damaged")]:
        path.write_text(content)
        assert cause in str(learn("mine", "bell.wav").exception) and path.read_text() == content
