"""A build's folder. Each result is cached under a digest of everything that it depends on."""

import errno
import hashlib
import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel

from edge_aac.distill import group
from edge_aac.errors import EdgeAacError
from edge_aac.storage import write_atomically
from edge_aac.terminal import say

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def digest(*inputs: object) -> str:
    def plain(value: Any) -> object:
        return value.model_dump(mode="json") if isinstance(value, BaseModel) else asdict(value)

    return hashlib.sha256(json.dumps(inputs, default=plain).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Job:
    """One network's training."""

    title: str
    checkpoint: Path
    log: Path  # a folder for TensorBoard


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    def cached(self, stage: str, *inputs: object) -> Path:
        """A changed setting gives a new folder, so it redoes only what depends on it."""
        folder = self.cache / f"{stage}-{digest(*inputs)}"
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def job(self, title: str, *inputs: object) -> Job:
        """`inputs` leave out what matters only after training, so changing that trains nothing."""
        checkpoint = self.cache / "checkpoints" / f"{digest(*inputs)}.pt"
        return Job(title, checkpoint, self.root / "logs" / f"{title}-{digest(*inputs)[:8]}")

    def publish(self, cached: Path, name: str) -> Path:
        """Copy a result to where users look for it. Whatever else was there moves to previous/."""
        group.once(lambda: self._publish(cached, name))
        return self.root / name

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other builds out. The system frees the lock however this one ends."""
        try:
            with ExitStack() as held:
                mark = group.once(lambda: self._claim(held))
                if not (self.cache / mark).exists():
                    raise EdgeAacError(f"{self.root} must be a folder that all machines share")
                yield
                group.wait()
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise
            raise EdgeAacError(
                f"no room to write in {self.root} ({error.strerror}); make some, and run the same "
                "command again to resume"
            ) from error

    def _claim(self, held: ExitStack) -> str:
        """The name of a new file in the cache, which shows others that they see the same one."""
        self.cache.mkdir(parents=True, exist_ok=True)
        try:
            held.enter_context(FileLock(self.cache / ".lock", timeout=0))
        except Timeout as error:
            raise EdgeAacError(
                f"another build is using {self.root}: wait for it, or give another --out"
            ) from error
        for unfinished in self.cache.rglob(".*.partial"):  # left by a killed build
            if unfinished.is_file():
                unfinished.unlink()
        mark = self.cache / f".{uuid.uuid4().hex}.partial"
        mark.touch()
        held.callback(mark.unlink, missing_ok=True)
        return mark.name

    def _publish(self, cached: Path, name: str) -> None:
        target = self.root / name
        files = list(cached.glob("[!.]*"))
        if all(_same(file, target / file.name) for file in files):
            return
        staging = target.with_name(f".{target.name}.partial")
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        for file in files:
            write_atomically(staging / file.name, file.read_bytes())
        if _is_taken(target):
            places = (self.root / "previous" / f"{name}.{number}" for number in count(1))
            place = next(place for place in places if not _is_taken(place))
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(target, place)
            say(f"{target} held something else, which is now in {place}")
        staging.rename(target)


def _same(file: Path, copy: Path) -> bool:
    return copy.is_file() and copy.read_bytes() == file.read_bytes()


def _is_taken(path: Path) -> bool:
    return path.exists() or path.is_symlink()
