import subprocess
import sys

from edge_aac.terminal import say


def test_a_message_keeps_its_lines_and_no_other_control_code(capsys):
    say("2 problems:\n  a\r.wav\n  b\udcff.wav")
    assert capsys.readouterr().err == "edge-aac: 2 problems:\n  a\\r.wav\n  b\\udcff.wav\n"


def test_a_commands_error_escapes_a_files_name():
    command = [sys.executable, "-m", "edge_aac", "score", "a\x1b[2J.csv", "b.csv"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stderr.startswith("edge-aac: a\\x1b[2J.csv: No such file")
