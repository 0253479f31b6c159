import numpy as np
import pytest

from edge_aac.frontend import MIN_STEPS, SAMPLE_RATE, STEP_SAMPLES, FrontEnd, condition, level_db

STUDENT = FrontEnd(n_fft=512, hop=320, n_mels=64)
WHISPER = FrontEnd(n_fft=400, hop=160, n_mels=80)


def chirp_in_noise(seed, length):
    t = np.arange(length) / SAMPLE_RATE
    noise = np.random.default_rng(seed).normal(0, 0.02, length)
    return (0.4 * np.sin(2 * np.pi * (200 + 900 * t) * t) + noise).astype(np.float32)


@pytest.mark.parametrize("frontend", [STUDENT, WHISPER])
def test_matches_librosa(frontend):
    librosa = pytest.importorskip("librosa")
    samples = chirp_in_noise(0, 40_000)
    power = librosa.feature.melspectrogram(
        y=condition(samples),
        sr=SAMPLE_RATE,
        n_fft=frontend.n_fft,
        hop_length=frontend.hop,
        n_mels=frontend.n_mels,
    )
    expected = librosa.power_to_db(power, amin=1e-8, top_db=70).T[:-1] / 40 + 1
    np.testing.assert_allclose(frontend(samples), expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_any_length_gives_whole_finite_steps(seed):
    length = int(np.random.default_rng(seed).choice([1, 100, 16_000, 240_000]) + seed * 131)
    mel = STUDENT(chirp_in_noise(seed, length))
    steps = max(MIN_STEPS, int(np.ceil(length / STEP_SAMPLES)))
    assert mel.shape == (steps * STUDENT.frames_per_step, STUDENT.n_mels)
    assert mel.dtype == np.float32
    assert np.isfinite(mel).all()


def test_level_and_offset_do_not_change_the_features():
    samples = chirp_in_noise(1, 32_000)
    np.testing.assert_allclose(STUDENT(samples / 10 + 0.2), STUDENT(samples), atol=2e-3)


def test_a_faint_hiss_is_not_turned_up_to_a_loud_one():
    hiss = np.random.default_rng(2).normal(0, 1, 32_000).astype(np.float32)
    assert STUDENT(hiss * 0.001).mean() < STUDENT(hiss * 0.1).mean() - 0.3


def test_level_is_in_dbfs():
    sine = np.sin(np.arange(16_000) / 3).astype(np.float32)
    assert level_db(sine + 0.5) == pytest.approx(-3.01, abs=0.01)
    assert level_db(np.zeros(10, np.float32)) == -120
    assert level_db(np.zeros(0, np.float32)) == -120


@pytest.mark.parametrize("seed", range(40))
def test_level_is_exact_at_any_offset_length_and_layout(seed):
    random = np.random.default_rng(seed)
    shape = random.choice([100, STEP_SAMPLES, 240_000]), 2
    scale, offset = 10 ** random.uniform(-5.5, 0), 10 ** random.uniform(-6, -0.5)
    stereo = random.normal(offset, scale, shape).astype(np.float32)
    for samples in (stereo, stereo[:, 0]):
        assert level_db(samples) == pytest.approx(10 * np.log10(samples.var(dtype=float)), abs=0.05)
