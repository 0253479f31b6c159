"""Dataclasses from parsed JSON. pydantic would do it, but is slow to import."""

from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from edge_aac.errors import EdgeAacError


def check_format_version(path: Path, found: object, readable: int) -> None:
    if found != readable:
        advice = "; upgrade edge-aac" if isinstance(found, int) and found > readable else ""
        raise EdgeAacError(
            f"{path}: it has format version {found!r}, and this edge-aac reads version "
            f"{readable}{advice}"
        )


def typed(kind: Any, value: Any, name: str) -> Any:
    """Build a `kind` from parsed JSON; a ValueError names the field that does not fit."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any or type(value) is kind or (kind is float and type(value) is int):
        return value
    if origin is list and isinstance(value, list):
        return [
            item if type(item) is arguments[0] else typed(arguments[0], item, name)
            for item in value
        ]
    if origin is dict and isinstance(value, dict):
        return {key: typed(arguments[1], item, f"{name}.{key}") for key, item in value.items()}
    if hasattr(kind, "__dataclass_fields__") and isinstance(value, dict):
        hints = get_type_hints(kind).items()
        return kind(**{key: typed(hint, value.get(key), key) for key, hint in hints})
    raise ValueError(f"{name} is missing or has the wrong type")
