"""The line that clears any alert when the input ends. It hears nothing, so it has no length."""

from dataclasses import replace

from edge_aac.caption import Caption


def closing_line(latest: Caption, end: float) -> Caption:
    return replace(latest, start=end, end=end, text="", confidence=0.0, sounds=(), alerts=())


def is_closing_line(caption: Caption) -> bool:
    return caption.start == caption.end
