"""A table as monospace text that a phone can show without wrapping it into a muddle."""

import unicodedata

_PHONE_COLUMNS = 40


def table_text(rows: list[list[str]]) -> str:
    """A grid if that is narrow enough, else a record for each row. The first row holds the headers."""
    headers, *body = rows
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    has_breaks = any("\n" in cell for row in rows for cell in row)
    if sum(widths) + 3 * (len(widths) - 1) <= _PHONE_COLUMNS and not has_breaks:
        lines = [" | ".join(map(_padded, row, widths)).rstrip() for row in rows]
        return "\n".join([lines[0], "-+-".join("-" * width for width in widths), *lines[1:]])
    if not body or max(map(len, headers)) > _PHONE_COLUMNS:  # too long to repeat in every record
        return "\n\n".join("\n".join(row) for row in rows)
    return "\n\n".join("\n".join(map(_labelled, headers, row)) for row in body)


def _labelled(header: str, cell: str) -> str:
    return f"{header}: {cell}".rstrip().replace("\n", "\n  ") if header else cell


def _padded(cell: str, width: int) -> str:
    return cell + " " * (width - _width(cell))


def _width(text: str) -> int:
    shown = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in shown)
