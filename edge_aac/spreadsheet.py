"""Keeping a CSV cell as text in a spreadsheet, which would run it as a formula."""

import re

_FORMULA = re.compile(r"['\s]*[=+\-@]")


def guard_cell(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguard_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
