"""A training's TensorBoard log."""

import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard.summary import text

Samples = Iterable[tuple[str, str]]  # for each clip, the caption wanted and the network's own


class Curves:
    """torch's SummaryWriter writes from a thread, where a full disk would be a stray traceback."""

    def __init__(self, folder: Path, done: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / f"events.out.tfevents.{time.time_ns()}"
        self._write(0, file_version="brain.Event:2")
        # TensorBoard then drops what a killed run logged after its last checkpoint.
        self._write(done + 1, session_log=SessionLog(status=SessionLog.START))

    def add_numbers(self, step: int, numbers: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=tag, simple_value=number) for tag, number in numbers.items()]
        self._write(step, summary=Summary(value=values))

    def add_captions(self, step: int, samples: Samples) -> None:
        # TensorBoard renders Markdown. Indented lines are a code block, which it shows as it is.
        lines = (
            f"    {role:7} {' '.join(caption.split())}"
            for pair in samples
            for role, caption in zip(("wanted:", "got:"), pair, strict=True)
        )
        self._write(step, summary=text("captions", "\n".join(lines)))  # type: ignore[no-untyped-call]

    def _write(self, step: int, **content: Any) -> None:
        event = Event(wall_time=time.time(), step=step, **content)
        with self._path.open("ab") as file:
            RecordWriter(file).write(event.SerializeToString())
