"""The teacher's frozen, pretrained encoder."""

from edge_aac.distill.encoders.frozen import FrozenEncoder

__all__ = ["FrozenEncoder"]
