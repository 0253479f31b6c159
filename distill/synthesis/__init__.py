"""Synthesised sounds, for those that corpora lack or have too few of."""

from edge_aac.distill.synthesis import air, alarms, blasts, chimes, motors
from edge_aac.distill.synthesis.registry import SYNTHESISERS, Dials

__all__ = ["SYNTHESISERS", "Dials", "air", "alarms", "blasts", "chimes", "motors"]
