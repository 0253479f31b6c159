import gc
import socket
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from edge_aac.audio import BLOCK_SAMPLES, array_blocks, file_blocks, read_audio
from edge_aac.errors import EdgeAacError
from edge_aac.frontend import level_db
from tests.media import encode, write_wav
from tests.stand_in_model import PITCHES, tone

TONE_DB = level_db(tone("rain", 1))
FORMATS = [
    ("u8.wav", "pcm_u8", 8_000),
    ("s16.wav", "pcm_s16le", 44_100),
    ("s24.wav", "pcm_s24le", 96_000),
    ("s32.wav", "pcm_s32le", 384_000),
    ("f64.wav", "pcm_f64le", 4_000),
    ("a.aiff", "pcm_s16be", 22_050),
    ("a.flac", "flac", 44_100),
    ("a.mp3", "libmp3lame", 44_100),
    ("a.opus", "libopus", 48_000),
    ("a.m4a", "aac", 44_100),
    ("a.webm", "libopus", 48_000),
]


def amplitude(samples, label):
    """Of one of the stand-in's tones."""
    turns = PITCHES[label] * np.arange(len(samples)) / 16_000
    return 2 * abs(np.mean(samples * np.exp(2j * np.pi * turns)))


@pytest.mark.parametrize(("name", "codec", "rate"), FORMATS)
def test_every_format_gives_the_same_sound(tmp_path, name, codec, rate):
    samples = read_audio(encode(tmp_path / name, tone("dog_barking", 2, rate), rate, codec))
    assert samples.dtype == np.float32
    assert len(samples) == pytest.approx(32_000, abs=16)
    assert amplitude(samples, "dog_barking") == pytest.approx(0.3, rel=0.08)


@pytest.mark.parametrize(("name", "codec", "rate"), FORMATS)
def test_a_truncated_file_gives_what_it_holds_and_then_says_so(tmp_path, name, codec, rate):
    options = {"movflags": "faststart"} if codec == "aac" else {}
    path = encode(tmp_path / name, tone("rain", 4, rate), rate, codec, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    blocks = file_blocks(path)
    assert 16_000 < len(next(blocks)) < 56_000
    with pytest.raises(EdgeAacError, match=f"{name}: truncated"):
        next(blocks)


@pytest.mark.parametrize("name", ["film.mp4", "film.mkv"])
def test_a_late_sound_track_keeps_the_videos_times(tmp_path, name):
    path = encode(tmp_path / name, tone("rain", 2), 16_000, "aac", video_seconds=6, delay=3)
    samples = read_audio(path)
    assert np.argmax(samples > 0.1) / 16_000 == pytest.approx(3, abs=0.1)


def test_a_gap_has_every_channel_of_its_sound_track(tmp_path):
    path = encode(tmp_path / "a.mkv", tone("rain", 2), 16_000, "aac", "stereo", 6, delay=3)
    samples = np.concatenate(list(file_blocks(path, channel=2)))
    assert np.argmax(samples > 0.1) / 16_000 == pytest.approx(3, abs=0.1)


def test_joined_mp3s_may_change_rate_and_channels(tmp_path):
    first = encode(tmp_path / "a.mp3", tone("rain", 2, 44_100), 44_100, "libmp3lame", "stereo")
    second = encode(tmp_path / "b.mp3", tone("siren", 2, 22_050), 22_050, "libmp3lame")
    first.write_bytes(first.read_bytes() + second.read_bytes())
    samples = read_audio(first)
    assert amplitude(samples[:24_000], "rain") > 0.15
    assert amplitude(samples[-24_000:], "siren") > 0.15


def test_a_title_that_is_not_utf8_changes_nothing(tmp_path):
    clean = write_wav(tmp_path / "clean.wav", tone("rain", 1))
    tags = b"LIST\x12\0\0\0INFOINAM\x06\0\0\0Caf\xe9s\0"  # in Windows-1252
    tagged = tmp_path / "tagged.wav"
    tagged.write_bytes(clean.read_bytes().replace(b"data", tags + b"data", 1))
    np.testing.assert_array_equal(read_audio(tagged), read_audio(clean))


def test_surround_sound_is_read(tmp_path):
    path = encode(tmp_path / "a.m4a", tone("rain", 1, 48_000), 48_000, "aac", "7.1")
    assert amplitude(read_audio(path), "rain") == pytest.approx(0.3, rel=0.1)


@pytest.mark.parametrize("claimed", [0xFFFFFFFF, 0x7FFFF000, 0x80000000])
def test_a_wav_that_was_written_to_a_pipe_is_whole(tmp_path, claimed):
    path = write_wav(tmp_path / "a.wav", tone("rain", 1), claimed_bytes=claimed)
    np.testing.assert_array_equal(read_audio(path), tone("rain", 1))


@pytest.mark.parametrize("name", ["-a b.wav", "http:x.wav", "é\n%03d?.wav", "\udcff.wav", "a.jpg"])
def test_odd_names(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_wav(Path(name), tone("rain", 1))
    assert len(read_audio(name)) == 16_000


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "No such file"),
        (Path.mkdir, "Is a directory"),
        (Path.touch, "empty"),
        (lambda path: path.write_text("shopping list\n" * 99), "not audio"),
        (lambda path: path.write_bytes(np.random.default_rng(0).bytes(50_000)), "not audio"),
        (lambda path: write_wav(path, []), "no samples"),
        (lambda path: write_wav(path, [0.1, np.nan] * 999), "NaN"),
        (lambda path: write_wav(path, [[0.1, np.inf]] * 999, 44_100), "NaN, infinite"),
        (lambda path: write_wav(path, tone("rain", 1), claimed_bytes=4 * 10**9), "header claims"),
        (lambda path: write_wav(path, tone("rain", 1), 3_999), "4000 to 384000 Hz"),
        (lambda path: write_wav(path, tone("rain", 1), 384_001), "4000 to 384000 Hz"),
        (lambda path: write_wav(path, np.zeros((999, 33))), "limit of 32"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, write, cause):
    write(tmp_path / "bad.wav")
    with pytest.raises(EdgeAacError, match=f"bad.wav: .*{cause}"):
        read_audio(tmp_path / "bad.wav")


def test_a_name_with_a_nul_is_refused():
    with pytest.raises(EdgeAacError, match="NUL"):
        read_audio("a\0.wav")


def test_a_file_damaged_in_the_middle_is_reported(tmp_path):
    path = encode(tmp_path / "a.m4a", tone("rain", 4), 16_000, "aac")
    content = bytearray(path.read_bytes())
    content[4_000:12_000] = np.random.default_rng(0).bytes(8_000)
    path.write_bytes(content)
    with pytest.raises(EdgeAacError, match="damaged"):
        read_audio(path)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.wav", "pcm_s16le"),
        ("a.w64", "pcm_s16le"),
        ("a.caf", "pcm_s16le"),
        ("a.flac", "flac"),
        ("a.mka", "aac"),
    ],
)
def test_any_damage_to_a_header_gives_sound_or_an_error_and_prints_nothing(
    tmp_path, capfd, name, codec
):
    path = encode(tmp_path / name, tone("rain", 0.2), 16_000, codec)
    content = path.read_bytes()
    for offset in range(110):
        path.write_bytes(content[:offset] + b"\x7f" + content[offset + 1 :])
        with suppress(EdgeAacError):
            assert np.isfinite(read_audio(path)).all()
    assert capfd.readouterr() == ("", "")


def test_a_playlist_opens_no_other_file_or_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "private.mp3", tone("rain", 2), 16_000, "libmp3lame")
    hls = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"
    with socket.create_server(("127.0.0.1", 0)) as server:
        playlists = {
            "concat.wav": "ffconcat version 1.0\nfile private.mp3\n",
            "local.m3u8": hls.format("private.mp3"),
            "remote.m3u8": hls.format(f"http://127.0.0.1:{server.getsockname()[1]}/a.mp3"),
        }
        for name, content in playlists.items():
            Path(name).write_text(content)
            with pytest.raises(EdgeAacError, match="not audio"):
                read_audio(name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_long_file_comes_in_bounded_blocks_without_seams(tmp_path):
    stereo = np.stack([tone("rain", 40, 8_000), -tone("rain", 40, 8_000)], axis=1)
    blocks = list(file_blocks(write_wav(tmp_path / "a.wav", stereo, 8_000)))
    assert [len(block) for block in blocks] == [BLOCK_SAMPLES, BLOCK_SAMPLES, 8 * 16_000]
    error = np.concatenate(blocks) - tone("rain", 40)
    assert abs(error[100:-100]).max() < 0.01


def convert_audio(samples, rate):
    return np.concatenate(list(array_blocks(samples, rate)))


def test_resampling_leaves_nothing_for_the_garbage_collector():
    convert_audio(tone("rain", 1), 44_100)
    gc.collect()
    convert_audio(tone("rain", 1), 44_100)
    assert gc.collect() == 0


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.astype(np.float64),
        lambda x: x.tolist(),
        lambda x: (x * 2**7 + 128).round().astype(np.uint8),
        lambda x: (x * 2**15).astype(np.int16),
        lambda x: (x * 2**15).astype(">i2"),
        lambda x: (x * 2**15).astype(np.int64),
        lambda x: (x * 2**31).astype(np.int32),
        lambda x: x[None],
        lambda x: x[:, None],
        lambda x: np.stack([x, x]),
        lambda x: np.stack([x, x], axis=1),
    ],
)
@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_arrays_of_any_type_and_layout(convert, rate):
    given = convert(tone("rain", 1, rate))
    before = np.array(given)
    samples = convert_audio(given, rate)
    np.testing.assert_allclose(samples[100:-100], tone("rain", 1)[100:-100], atol=0.01)
    np.testing.assert_array_equal(given, before)


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (np.zeros(0), 16_000, "no samples"),
        (np.zeros((2, 2, 99)), 16_000, "1 or 2 dimensions"),
        (np.zeros(99, complex), 16_000, "integers or floats"),
        ([[0.1, 0.2], [0.3]], 16_000, "one length"),
        (b"RIFF", 16_000, "integers or floats"),
        (np.full(99, np.nan), 16_000, "NaN"),
        (np.full(99, 1e30), 16_000, "large"),
        (np.zeros(99), 44.1, "4000 to 384000 Hz"),
        (np.zeros((33, 99)), 16_000, "limit of 32"),
    ],
)
def test_a_bad_array_is_refused(samples, rate, cause):
    with pytest.raises(EdgeAacError, match=cause):
        convert_audio(samples, rate)


@pytest.mark.parametrize("seed", range(12))
def test_mixing_down_keeps_a_sound_in_any_channels_at_any_polarity(seed):
    random = np.random.default_rng(seed)
    channels = random.choice([2, 3, 6, 9, 32])
    gains = random.choice([-1, 0, 1], channels) if seed % 2 else np.zeros(channels)
    gains[random.integers(channels)] = -1
    recording = tone("rain", 1)[:, None] * gains + random.uniform(-0.2, 0.2, channels)
    assert level_db(convert_audio(recording, 16_000)) == pytest.approx(TONE_DB, abs=0.1)


def test_mixing_down_keeps_the_balance_of_different_sounds():
    samples = convert_audio([tone("rain", 1), tone("siren", 1, amplitude=0.03)], 16_000)
    assert amplitude(samples, "rain") == pytest.approx(0.3, rel=0.05)
    assert amplitude(samples, "siren") == pytest.approx(0.03, rel=0.05)
