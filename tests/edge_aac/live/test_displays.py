from dataclasses import replace

from edge_aac import Caption
from edge_aac.live.displays import Lines


def test_the_end_of_the_input_does_not_pass_for_quiet(capfd):
    quiet = Caption(None, 1.0, 3.5, "", 0.9, -60.0, (), ())
    lines = Lines(as_json=False, file="a.wav")
    lines.show(quiet)
    lines.show(replace(quiet, start=4.0, end=4.0))
    assert capfd.readouterr().out == "00:00:03.5  (nothing heard)\n00:00:04.0  (input ended)\n"
