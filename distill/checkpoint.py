"""A training's state on disk: tensors and numbers, never code."""

import io
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from edge_aac.errors import EdgeAacError
from edge_aac.storage import write_atomically

FORMAT_VERSION = 2

Parts = Mapping[str, Any]  # by name, whatever has `state_dict` and `load_state_dict`


def save_checkpoint(path: Path, parts: Parts, done: int) -> None:
    """The last checkpoint stays until this one is whole."""
    states = {name: part.state_dict() for name, part in parts.items()}
    content = io.BytesIO()
    torch.save({"format_version": FORMAT_VERSION, "states": states, "done": done}, content)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content.getvalue())


def restore_checkpoint(path: Path, parts: Parts) -> int:
    """The number of steps done."""
    content = io.BytesIO(path.read_bytes())
    try:
        saved = torch.load(content, map_location="cpu", weights_only=True)
        if saved["format_version"] != FORMAT_VERSION:
            raise ValueError("another format version")
        for name, part in parts.items():
            if state := saved["states"][name]:  # the loss scaler has none, except in float16
                part.load_state_dict(state)
        return int(saved["done"])
    except (pickle.UnpicklingError, EOFError, LookupError, RuntimeError, ValueError) as error:
        raise EdgeAacError(
            f"{path} is damaged, or from another version of edge-aac; delete it to train this "
            "stage afresh"
        ) from error
