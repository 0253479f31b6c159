import json
from dataclasses import replace

import numpy as np
import pytest

from edge_aac import Captioner, EdgeAacError
from edge_aac.live import listener
from edge_aac.live.backlog import Arrival
from edge_aac.live.displays import Lines
from edge_aac.live.health import Health
from edge_aac.live.scene import Scene
from edge_aac.model import LiveTuning, Model
from tests.stand_in_model import tone, write_stand_in


@pytest.fixture(scope="module")
def captioner(tmp_path_factory):
    return Captioner.load(write_stand_in(tmp_path_factory.mktemp("model")).folder, "cpu")


def play(*parts, rate=16_000):
    return np.concatenate([tone(label, seconds, rate) for label, seconds in parts])


def listen(captioner, samples, rate=16_000, **options):
    stream = captioner.stream(rate, **options)
    return stream.push(samples) + stream.flush()


@pytest.mark.parametrize("seed", range(6))
def test_chunking_changes_nothing(captioner, seed):
    rng = np.random.default_rng(seed)
    rate = [8_000, 16_000, 22_050, 44_100, 48_000, 47_999][seed]
    labels = rng.choice(["engine", "dog_barking", "siren", "rain", None], 5)
    samples = play(*((label, rng.uniform(0.3, 4)) for label in labels), rate=rate)
    samples += rng.normal(0, 0.003, len(samples))
    if seed % 2:
        samples = (np.stack([samples, -0.5 * samples], axis=1) * 32_767).astype(np.int16)
    cuts = np.sort([0, 1, 2, 2, *rng.integers(len(samples), size=rng.integers(1, 300))])
    stream = captioner.stream(rate)
    pieces = [caption for chunk in np.split(samples, cuts) for caption in stream.push(chunk)]
    whole = listen(captioner, samples, rate)
    assert whole and pieces + stream.flush() == whole == listen(captioner, samples.T, rate)
    assert all(0 <= one.start <= one.end <= len(samples) / rate + 0.001 for one in whole)


def test_an_alert_comes_at_once_holds_through_pauses_and_clears(captioner):
    barks = [("dog_barking", 0.5), (None, 3)] * 4
    raised, cleared = listen(captioner, play((None, 3), *barks, (None, 4)))
    assert (raised.text, raised.alerts) == ("a dog barks", ("dog_barking",))
    assert 3 < raised.end < 3.6
    assert (cleared.text, cleared.alerts) == ("", ()) and 17 < cleared.end < 20


def test_a_lasting_sound_is_said_once_and_silence_never(captioner):
    assert [one.text for one in listen(captioner, play(("rain", 30)))] == ["rain falls"]
    assert not listen(captioner, play((None, 10)))


def test_flush_hears_a_short_input_clears_its_alert_and_starts_afresh(captioner):
    stream = captioner.stream(16_000)
    assert not stream.flush() and not stream.push(tone("siren", 0.5))
    assert [one.alerts for one in stream.flush()] == [("siren",), ()]
    stream.skip(10)
    stream.push(tone("rain", 0.5))
    assert [(one.text, one.start, one.end) for one in stream.flush()] == [("rain falls", 10.5, 11)]


def test_an_interrupt_clears_the_alert_at_the_position_reached(captioner, capfd):
    def arrivals():
        yield Arrival(tone("siren", 6.5))
        raise KeyboardInterrupt

    listener.listen(arrivals(), captioner.stream(16_000), Health(16_000), Lines(True, None))
    closing = json.loads(capfd.readouterr().out.splitlines()[-1])
    assert (closing["start"], closing["end"], closing["alerts"]) == (6.4, 6.4, [])


def test_alerts_mute_and_style(captioner):
    both = tone("siren", 4) + tone("rain", 4)
    chosen = listen(captioner, both, alerts=["rain"], style="brief")
    assert [(one.text, one.alerts) for one in chosen[:2]] == [
        ("[rain]", ("rain",)),
        ("[rain, siren]", ("rain",)),
    ]
    muted = listen(captioner, both, mute=["siren"])
    assert [one.text for one in muted] == ["rain falls"] and "siren" not in repr(muted)
    with pytest.raises(EdgeAacError, match="nearest are dog_barking"):
        captioner.stream(16_000, mute=["dog_bark"])
    with pytest.raises(EdgeAacError, match="list of sounds"):
        captioner.stream(16_000, mute="dog_barking")


def test_bad_chunks_are_refused_and_the_stream_goes_on(captioner):
    stream = captioner.stream(48_000)
    with pytest.raises(EdgeAacError, match="NaN"):
        stream.push(np.full(10, np.nan))
    with pytest.raises(EdgeAacError, match="int64 samples as 16 bits"):
        stream.push(np.array([0, 2**15], np.int64))
    with pytest.raises(EdgeAacError, match="channel count"):
        stream.push(np.zeros((10, 2)))
    assert stream.push(tone("siren", 2, 48_000))[0].alerts == ("siren",)
    with pytest.raises(EdgeAacError, match="limits"):
        captioner.stream(100)


@pytest.mark.parametrize("seed", range(5))
def test_wavering_scores_neither_flicker_nor_repeat(seed):
    rng, scene = np.random.default_rng(seed), Scene(list("abcde"), ["a"], LiveTuning())
    levels = np.repeat(rng.random((40, 5)), 15, axis=0)
    scores = (levels + rng.normal(0, 0.15, levels.shape)).clip(0, 1).astype(np.float32)
    changes = [(hop, new) for hop, row in enumerate(scores) if (new := scene.update(row, False))]
    assert len(changes) > 5
    for (then, old), (now, new) in zip(changes, changes[1:], strict=False):  # noqa: RUF007
        assert new.alerts <= set(new.named)
        if old.alerts == new.alerts:
            assert set(old.named) != set(new.named) and (now - then >= 5 or not old.named)


@pytest.mark.parametrize(
    ("name", "score", "passes"), [("beep", 0.95, 1), ("beep", 0.7, 3), ("co_alarm", 0.7, 1)]
)
def test_a_sure_alert_comes_at_once_and_a_doubtful_one_must_hold(name, score, passes):
    scene = Scene([name], [name], LiveTuning(raise_at={name: 0.6}))
    for done in range(1, passes + 1):
        scene.update(np.float32([score]), steady=False)
        assert bool(scene.current.alerts) == (done == passes)


def test_steady_noise_needs_a_surer_score():
    for steady, named in ((True, ()), (False, (0,))):
        scene = Scene(["rain"], [], LiveTuning())
        for _ in range(10):
            scene.update(np.float32([0.85]), steady)
        assert scene.current.named == named


def test_the_models_tuning_is_used_and_is_optional(captioner, tmp_path):
    live = LiveTuning(confidence_slope=0, confidence_offset=0)
    model = replace(captioner.model, info=replace(captioner.model.info, live=live))
    assert listen(Captioner(model, captioner.backend), tone("rain", 3))[0].confidence == 0.5
    path = write_stand_in(tmp_path).folder / "model.json"
    fields = json.loads(path.read_text())
    path.write_text(json.dumps({**fields, "live": {**fields["live"], "raise_at": {"siren": 2}}}))
    with pytest.raises(EdgeAacError, match="siren"):
        Model.open(tmp_path)
    del fields["live"]
    path.write_text(json.dumps(fields))
    assert Model.open(tmp_path).info.live == LiveTuning()
