"""How cells and labels are written, in print, in tables and in plots."""

from string import ascii_uppercase


def row_name(row: int) -> str:
    """A to Z, then AA, AB and so on, as on a 1536-well plate."""
    rounds, letter = divmod(row, len(ascii_uppercase))
    return (row_name(rounds - 1) if rounds else "") + ascii_uppercase[letter]


def column_name(column: int) -> str:
    return str(column + 1)


def well_name(row: int, column: int) -> str:
    return row_name(row) + column_name(column)


def label_text(label: object) -> str:
    text = "." if label is None else str(label)
    return text if text.isprintable() and text.strip() else repr(text)
