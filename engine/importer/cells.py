"""Escaping of CSV cells that a spreadsheet would evaluate as formulas."""

import re

# Text with leading apostrophes is escaped too, so that unescaping is an exact inverse.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")


def escape_formula(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
