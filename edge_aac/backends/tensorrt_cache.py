"""Where engines and the builder's timing cache are kept."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from edge_aac.errors import EdgeAacError
from edge_aac.frontend import MAX_STEPS, MIN_STEPS
from edge_aac.model import Model
from edge_aac.storage import user_cache, write_atomically

FORMAT_VERSION = 1  # raise it when the builder's settings change, too
_HEADER_BYTES = 32


@dataclass(frozen=True)
class CacheFile:
    """A SHA-256 of the key and the content, then the content.

    TensorRT trusts what it is given, so it never sees a file that is damaged or has another key.
    """

    path: Path
    key: bytes

    @classmethod
    def engine(cls, model: Model, platform: str) -> "CacheFile":
        """`platform` names the TensorRT version and the GPU."""
        info = model.info
        graphs = {target: graph.sha256 for target, graph in info.graphs.items()}
        shapes = [asdict(info.frontend), len(info.labels), MIN_STEPS, MAX_STEPS]
        return cls._named("engine", platform, graphs, shapes)

    @classmethod
    def timings(cls, platform: str) -> "CacheFile":
        return cls._named("timings", platform)

    @classmethod
    def _named(cls, suffix: str, *parts: object) -> "CacheFile":
        key = json.dumps([FORMAT_VERSION, *parts], sort_keys=True).encode()
        name = f"{hashlib.sha256(key).hexdigest()[:16]}.{suffix}"
        return cls(user_cache() / "tensorrt" / name, key)

    def read(self) -> bytes | None:
        """None if the file is missing, stale or damaged."""
        try:
            stored = self.path.read_bytes()
        except OSError:
            return None
        content = stored[_HEADER_BYTES:]
        return content if stored[:_HEADER_BYTES] == self._header(content) else None

    def write(self, content: bytes) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self.path, self._header(content) + content)
        except OSError as error:
            raise EdgeAacError(
                f"cannot write to {self.path.parent}: {error.strerror}; set XDG_CACHE_HOME to a "
                "folder that can hold engines"
            ) from error

    def _header(self, content: bytes) -> bytes:
        return hashlib.sha256(self.key + content).digest()
