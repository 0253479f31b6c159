import numpy as np
import pytest

from edge_aac.errors import EdgeAacError
from edge_aac.firmware_bench.datasets import Clip, DataSet, open_data
from edge_aac.firmware_bench.intervals import bootstrap, wilson
from edge_aac.firmware_bench.outside import outside_captions
from edge_aac.firmware_bench.quality import judge, views


def data(kind, **truths):
    return DataSet("clips", kind, [Clip(name, None, truth) for name, truth in truths.items()])


def test_top_1_is_among_the_datas_sounds_and_a_tie_is_wrong():
    sounds = data("sounds", a=("rain",), b=("siren",), c=("rain",))
    heard = {
        "a": {"rain": 0.2, "siren": 0.1, "music": 0.9},
        "b": {"rain": 0.2, "siren": 0.1},
        "c": {"rain": 0.0, "siren": 0.0},
    }
    assert judge(sounds, heard).per_clip == [1, 0, 0]


def test_only_the_alerts_that_the_data_labels_can_be_wrong():
    alerts = data("alerts", a=("gunshot",), b=("smoke_alarm",), c=(), d=())
    heard = {"a": ("gunshot", "siren"), "b": ("gunshot",), "c": ("knock",), "d": ("smoke_alarm",)}
    assert judge(alerts, heard).counts == {
        "found": (1, 2),
        "wrong": (2, 4),
        "clips_right": (2, 4),
        "found_gunshot": (1, 1),
        "found_smoke_alarm": (0, 1),
    }


def test_the_unread_half_is_counted_over_the_whole_table():
    clips = [Clip(str(row), None, ("rain",), subset) for row, subset in enumerate("abbaabbbcc", 1)]
    whole = DataSet("clips", "captions", clips)
    parts = {part.name: [clip.name for clip in part.clips] for part in views(whole, {}, True)}
    assert {name: rows for name, rows in parts.items() if "unread" in name} == {
        "clips, unread half": ["2", "4", "6", "8", "10"],
        "clips/b, unread half": ["2", "6", "8"],
    }
    assert [name for name in parts if "unread" not in name] == [p.name for p in views(whole, {})]


def test_the_unread_half_is_judged_on_the_alerts_of_the_whole():
    alerts = data("alerts", a=("gunshot",), b=(), c=(), d=())
    heard = {"a": (), "b": ("gunshot",), "c": ("gunshot",), "d": ()}
    _, half = views(alerts, {}, True)
    assert judge(half, heard).counts == {"wrong": (1, 2), "clips_right": (1, 2)}


def test_the_bootstrap_interval_covers_the_true_mean_about_19_times_in_20():
    rng = np.random.default_rng(1)
    intervals = [bootstrap(rng.exponential(1, 100)) for _ in range(200)]
    assert 0.89 <= np.mean([low <= 1 <= high for low, high in intervals]) <= 0.99


def test_wilson_intervals():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


@pytest.mark.parametrize(
    ("name", "table", "message"),
    [
        ("captions.csv", "file_name,caption_1\na.wav,rain", "one clip alone has no CIDEr-D"),
        ("captions.csv", "file_name,caption_1\na.wav,rain\nz.wav,wind", "row 3: .*z.wav does not"),
        ("captions.csv", "file_name,caption_1\na.wav,rain\nb.wav,?", "b.wav has any words"),
        ("labels.csv", "file_name,labels,split\na.wav,rain,test\nb.wav,siren,train", "two or more"),
        ("alerts.csv", "file_name,alert\na.wav,none", "no clip has an alert"),
        ("alerts.csv", "file_name,alert\na.wav,none\na.wav,siren", "'a.wav' has two rows"),
    ],
)
def test_data_that_cannot_be_judged_is_refused(tmp_path, name, table, message):
    (tmp_path / "a.wav").write_text("a")
    (tmp_path / "b.wav").write_text("b")
    (tmp_path / name).write_text(table)
    with pytest.raises(EdgeAacError, match=message):
        open_data([tmp_path])


def test_a_caption_file_is_matched_to_the_clips_whatever_its_folders(tmp_path):
    (tmp_path / "mine.csv").write_text("file_name,caption_predicted\nx/b.wav,wind\nx/a.wav,rain")
    clips = data("captions", **{"a.wav": ("rain",), "b.wav": ("wind",), "c.wav": ("a bell",)})
    outside = outside_captions(clips, [str(tmp_path / "mine.csv")], None)
    assert outside == {"mine": {"a.wav": "rain", "b.wav": "wind"}}
    whole, covered = views(clips, outside)
    assert judge(whole, outside["mine"]) is None
    assert len(judge(covered, outside["mine"]).per_clip) == 2


def test_a_column_is_found_by_its_title(tmp_path):
    (tmp_path / "table.csv").write_text("file_name,CoNeTTE\na.wav,rain\nb.wav,wind")
    clips = DataSet("clips", "captions", [], tmp_path / "table.csv")
    assert outside_captions(clips, ["CoNeTTE"], None)["CoNeTTE"]["b.wav"] == "wind"


def test_the_floor_and_conette_score_as_they_do_with_the_official_tools(shared):
    (captioned,) = open_data([shared / "captioned"])
    floor = "a man speaks followed by a vehicle engine running"
    outside = outside_captions(captioned, ["conette_caption"], floor)
    parts = {part.name: part for part in views(captioned, outside)}
    constant = judge(parts["captioned/audiocaps"], outside["constant"])
    conette = judge(parts["captioned/audiocaps, captioned by conette"], outside["conette"])
    assert constant.metrics["cider_d"] == pytest.approx(0.155, abs=0.001)
    assert conette.metrics["cider_d"] == pytest.approx(0.80, abs=0.005)


def test_esc50s_test_fold_has_400_clips_of_50_sounds(shared):
    (sounds,) = open_data([shared / "sounds"])
    esc50 = next(part for part in views(sounds, {}) if part.name == "sounds/esc50")
    assert (len(esc50.clips), len(esc50.answers)) == (400, 50)
