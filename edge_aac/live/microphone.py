"""Microphones, through sounddevice and PortAudio."""

import re
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from edge_aac.errors import EdgeAacError, needs_extra
from edge_aac.frontend import Floats
from edge_aac.live.backlog import Arrival, Backlog

BLOCK_SECONDS = 0.08  # waking more often costs CPU, and less often delays alerts
_RETRY_SECONDS = 1.0
_NONE_FOUND = "no microphone found: plug one in, and check that this user is in the audio group"


def list_microphones() -> list[str]:
    sounddevice = _sounddevice()
    found = [
        f"{device['index']}: {device['name']} ({device['default_samplerate']:.0f} Hz"
        + (", the default)" if device["index"] == sounddevice.default.device[0] else ")")
        for device in sounddevice.query_devices()
        if device["max_input_channels"]
    ]
    if not found:
        raise EdgeAacError(_NONE_FOUND)
    return found


class Microphone:
    """Yields audio for ever. If the device goes away, it waits for it to come back."""

    def __init__(self, device: str | None, rate: int | None, channel: int | None) -> None:
        """`device` is a number, a part of a name, or None for the default one."""
        self._library = _sounddevice()
        try:
            wanted = int(device) if device and device.isdecimal() else device
            found = self._library.query_devices(wanted, "input")
        except (ValueError, OverflowError, self._library.PortAudioError) as error:
            raise EdgeAacError(
                f"no single device matches {device!r}; see `edge-aac listen --devices`"
                if device
                else _NONE_FOUND
            ) from error
        self.name: str = found["name"]
        self._number: int = found["index"]
        self.rate = rate or round(found["default_samplerate"])
        available = found["max_input_channels"]
        if channel and channel > available:
            raise EdgeAacError(f"{self.name}: there is no channel {channel}: it has {available}")
        # A sound server offers dozens of channels, of which two are real.
        self._channels, self._channel = max(min(available, 2), channel or 0), channel

    def __iter__(self) -> Iterator[Arrival]:
        try:
            stream, backlog = self._open()
        except self._library.PortAudioError as error:
            raise EdgeAacError(f"{self.name}: {error.args[0]}") from error
        outage = 0.0
        while True:
            heard_at = time.monotonic()
            with closing(stream):
                for arrival in backlog:
                    if arrival.samples is None:
                        break
                    heard_at = time.monotonic()
                    yield replace(arrival, outage=outage)
                    outage = 0.0
            while True:
                yield Arrival(None, unplugged=True)
                time.sleep(_RETRY_SECONDS)
                with suppress(self._library.PortAudioError):
                    # PortAudio looks for devices only when it starts, and has no public way to.
                    if self._library._initialized:
                        self._library._terminate()
                    self._library._initialize()
                    stream, backlog = self._open()
                    break
            outage += time.monotonic() - heard_at

    def _open(self) -> tuple[Any, Backlog]:
        backlog, channel = Backlog(self.rate), self._channel

        def receive(block: Floats, *_: object) -> None:
            backlog.put((block[:, channel - 1] if channel else block).copy())

        stream = self._library.InputStream(
            device=self._index(),
            samplerate=self.rate,
            channels=self._channels,
            blocksize=round(BLOCK_SECONDS * self.rate),
            callback=receive,
        )
        try:
            stream.start()
        except self._library.PortAudioError:
            stream.close()
            raise
        return stream, backlog

    def _index(self) -> int:
        """By name, since a microphone that is plugged in again may get other numbers.

        Of several with that name, the one with the number that it first had.
        """
        matches = [
            device
            for device in self._library.query_devices()
            if device["max_input_channels"] and _model(device["name"]) == _model(self.name)
        ]
        if not matches:
            raise self._library.PortAudioError("it is not plugged in")
        best = max(matches, key=lambda it: (it["name"] == self.name, it["index"] == self._number))
        return int(best["index"])


def _model(name: str) -> str:
    """A device's name without ALSA's card number."""
    return re.sub(r"\(hw:\d+,", "(hw:", name)


def _sounddevice() -> Any:
    try:
        with needs_extra("listen"):
            import sounddevice
    except EdgeAacError:
        raise
    except Exception as error:  # an OSError, or its own class, which a failed import hides
        raise EdgeAacError(
            f"PortAudio does not start ({error}); on Debian and Ubuntu it is in libportaudio2"
        ) from error
    return sounddevice
