"""EKS Anywhere's hardware.csv, as people and spreadsheets save it.

No message quotes a cell: in a row whose columns have slipped, any cell may be a BMC password.
"""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from ipaddress import ip_address
from itertools import islice
from typing import NamedTuple

from bayplan.inputs import File, FileSource, table
from bayplan.inputs.loader import Loader
from bayplan.kube.document import Document
from bayplan.kube.meta import FieldPath, Labels
from bayplan.kube.quantity import parse_quantity
from bayplan.kube.spelling import closest
from bayplan.kube.validation.basics import Invalid, check_labels, check_name
from bayplan.platforms.machines.hardware import ROW
from bayplan.results.words import agree, count, listed

_REQUIRED = ("hostname", "ip_address", "netmask", "gateway", "nameservers", "mac", "disk", "labels")
_BMC = ("bmc_ip", "bmc_username", "bmc_password")
_SIZE = ("cpu", "memory")  # our own; eksctl ignores columns that it does not know
_COLUMNS = {name.replace("_", ""): name for name in (*_REQUIRED, *_BMC, "vlan_id", *_SIZE)}
_UNIQUE = ("hostname", "ip_address", "mac", "bmc_ip")
_MAC = r"(?i)[0-9a-f]{2}([:-])(?:[0-9a-f]{2}\1){4}[0-9a-f]{2}|(?:[0-9a-f]{4}\.){2}[0-9a-f]{4}"


class HardwareCsv:
    def read(self, file: File, loader: Loader) -> Sequence[Document] | None:
        name = file.name.lower().removesuffix(".gz")
        tabular, piped = name.endswith((".csv", ".tsv")), name == "stdin" or file.path.startswith("/dev/fd/")
        if not (tabular or piped or ("hardware" in name and name.endswith(".txt"))):
            return None
        head = str(file.content[:8192], "utf-8", "replace")
        if piped and re.search(r"\b(apiVersion|kind)\b", head):
            return None
        if header := _find_header(head):
            return list(_documents(file, header))
        if tabular and ("hardware" in name or re.search(_MAC, head)):
            raise file.error(f"has no header row; hardware.csv starts with {','.join(_REQUIRED)}", 1)
        return None


class _Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]

    @property
    def columns(self) -> list[str]:
        return [_column(cell) for cell in self.cells]


class _RowSource(FileSource):
    __slots__ = ("_line",)

    def __init__(self, file: File, line: int) -> None:
        super().__init__(file)
        self._line = line

    def line(self, field: FieldPath = ()) -> int | None:
        return self._line


def _column(cell: str) -> str:
    return _COLUMNS.get(re.sub(r"[\W_]", "", cell.lower()), "")


def _find_header(head: str) -> _Header | None:
    for number, line in enumerate(islice(io.StringIO(head, newline=""), table.MOST_TITLE_LINES), 1):
        headers = [_Header(number, delimiter, line.split(delimiter)) for delimiter in table.DELIMITERS]
        header = max(headers, key=lambda header: sum(map(bool, header.columns)))
        if len(set(header.columns) & {*_REQUIRED, *_BMC}) >= 3:
            return header
    return None


def _documents(file: File, header: _Header) -> Iterator[Document]:
    columns: list[str] = []
    seen: dict[tuple[str, str], int] = {}
    for line, cells in table.rows(file, header.delimiter, header.line):
        if not columns:
            columns = _checked_header(file, header._replace(cells=cells))
            continue
        if table.is_comment(cells) and columns[0] != "bmc_password":
            continue
        if [_column(cell) for cell in cells] == columns:  # files joined with cat
            continue
        row = _checked_row(file, line, columns, cells)
        for column in _UNIQUE:
            value = row.get(column, "").lower()
            key = column, re.sub(r"[-:.]", "", value) if column == "mac" else value
            if value and seen.setdefault(key, line) != line:
                raise file.error(f"column {column}: the same as on line {seen[key]}; each must be unique", line)
        spec = {"labels": _labels(row["labels"]), "resources": {name: row[name] for name in _SIZE if row.get(name)}}
        data = {"apiVersion": "bayplan/v1", "kind": ROW, "metadata": {"name": row["hostname"]}, "spec": spec}
        yield Document.of(data, _RowSource(file, line))


def _checked_header(file: File, header: _Header) -> list[str]:
    columns = header.columns
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise file.error(f"the column {twice[0]} is there twice", header.line)
    if missing := [name for name in _REQUIRED if name not in columns]:
        cause = f"missing required {agree(len(missing), 'column', 'columns')}: {listed(missing, 8)}"
        for number, cell in enumerate(header.cells, 1):
            if not _column(cell) and (meant := closest(cell, missing)):
                cause += f"; column {number} may be a slip for {meant}"
        raise file.error(cause, header.line)
    return columns


def _checked_row(file: File, line: int, columns: list[str], cells: list[str]) -> dict[str, str]:
    if any(cells[len(columns) :]):
        cause = f"has {len(cells)} cells, but the header has {count(len(columns), 'column')}"
        raise file.error(f"{cause}; put | between labels or nameservers, and quotes around other separators", line)
    row = dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))
    for number, column in enumerate(columns, 1):
        fault = ""
        if row[column] and column in _RULES and not _passes(_RULES[column][0], row[column]):
            fault = f"expected {_RULES[column][1]}"
        elif not row[column] and column in _REQUIRED and (column != "labels" or number > len(cells)):
            fault = "is empty" if number <= len(cells) else f"the row ends after {count(len(cells), 'cell')}"
        if fault:
            raise file.error(f"column {number} ({column}): {fault}", line)
    # An address alone is enough for BMCs that are reached over RPC.
    if (row.get("bmc_username") or row.get("bmc_password")) and (empty := [c for c in _BMC if not row.get(c)]):
        raise file.error(f"column {empty[0]}: is empty, but a BMC needs an address, a user and a password", line)
    return {column: value for column, value in row.items() if column not in ("bmc_username", "bmc_password")}


def _passes(check: Callable[[str], object], cell: str) -> bool:
    try:
        return check(cell) is not False
    except (ValueError, Invalid):
        return False


def _labels(cell: str) -> Labels:
    pairs = (pair.split("=") for pair in cell.split("|") if pair.strip())
    labels = {key.strip(table.PADDING): value.strip(table.PADDING) for key, value in pairs}
    check_labels(labels, ())
    return labels


def _matches(pattern: str) -> Callable[[str], bool]:
    return lambda cell: re.fullmatch(pattern, cell, re.ASCII) is not None


_IP = (ip_address, "an IP address, such as 192.0.2.21")
_RULES: dict[str, tuple[Callable[[str], object], str]] = {
    "hostname": (lambda cell: check_name(cell, ()), "a DNS name: lower-case letters, digits, '-' and '.'"),
    "ip_address": _IP,
    "gateway": _IP,
    "bmc_ip": _IP,
    "mac": (_matches(_MAC), "a MAC address, such as 02:00:00:00:00:21"),
    "disk": (_matches(r"(?:/dev/[\w-]+)+"), "a device, such as /dev/sda"),
    "labels": (_labels, "Kubernetes labels with | between them, such as type=cp|rack=2"),
    "vlan_id": (lambda cell: 1 <= int(cell.removesuffix(".0")) <= 4094, "a number from 1 to 4094"),
    "cpu": (lambda cell: parse_quantity(cell) > 0, "a number of cores, such as 16"),
    "memory": (lambda cell: parse_quantity(cell) > 2**20 * 1000, "an amount with its unit, such as 64Gi"),
}
