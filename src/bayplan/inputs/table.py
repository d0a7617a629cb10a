"""The rows of a CSV file."""

import io
from collections.abc import Iterator
from itertools import islice

from bayplan.inputs.files import File

DELIMITERS = ",;\t"
MOST_TITLE_LINES = 30
PADDING = " \t\r\n\u00a0\u200b\ufeff"


def rows(file: File, delimiter: str, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
    """Each that is not blank, with the line where it starts."""
    import csv

    lines = islice(io.StringIO(file.text, newline=""), first_line - 1, None)
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), first_line
    try:
        for record in reader:
            cells = [cell.strip(PADDING) for cell in record]
            if any(cells):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error:
        raise file.error("cannot be read as CSV; look for a quote that is not closed", line) from None


def is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(("#", "```"))
