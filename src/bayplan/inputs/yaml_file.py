"""The documents of a YAML file, with sources that find a field's line on demand."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from bayplan.inputs.entry import Entry, Nested
from bayplan.inputs.files import MIB, File, FileSource
from bayplan.inputs.yaml_builder import Builder, BuildError, Repeat, Span, field_marks
from bayplan.kube.document import TOO_DEEP, InputError, Source
from bayplan.kube.kinds import WORKLOAD_KINDS
from bayplan.kube.meta import FieldPath

MAX_YAML_BYTES = 1024 * MIB

_MAX_REPEATS = 10  # warnings for one document
_LOGS = re.compile(r"^==== START logs for .*?(?:==== END logs for [^\n]*|\Z)", re.MULTILINE | re.DOTALL)
# What gives the cause away, when it stands near a line that does not parse or at the top of the file.
_SIGNS = (
    (
        r"(?:^\s*|[:-] +)\{\{",
        "this is a template with {{ }} left in it; render it first, as in: helm template CHART | bayplan plan -f -",
    ),
    (r"^ *\t", "a tab is used for indentation; YAML needs spaces"),
    (r"^(?:<{7}|={7}|>{7})", "an unresolved merge conflict"),
    (r"^```", "a Markdown code fence; remove it"),
    (r"^\s*//", "a // comment, which neither JSON nor YAML allows"),
    (r"(?:^ *-?|:)\xa0", "a no-break space, as pasted from a web page, stands where a plain space should"),
)
_TABLE = re.compile(r"\s*(?:NAMESPACE +)?(?:NAME|LAST SEEN) {2,}[A-Z]")


class YamlSource(FileSource):
    """A span of a YAML file. Reading keeps no marks: the span is parsed again when a field is asked for."""

    __slots__ = ("_marks", "_span", "_text")

    def __init__(self, file: File, text: str, span: Span) -> None:
        self._file, self._text, self._span = file, text, span
        self._marks: dict[FieldPath, Any] | None = None

    def line(self, field: FieldPath = ()) -> int:
        span = self._span
        if self._marks is None:
            try:
                self._marks = field_marks(" " * span.column + self._text[span.start : span.end]) if field else None
            except yaml.YAMLError:  # the span leans on something outside it, such as a %TAG directive
                self._marks = {}
        marks = self._marks or {}
        while field and field not in marks:
            field = field[:-1]
        return span.line + 1 + (int(marks[field].line) if field else 0)


def yaml_entries(file: File, warn: Callable[[str], None]) -> Iterator[Entry]:
    """Each document that is not empty."""
    if len(file.content) > MAX_YAML_BYTES:
        raise file.error(f"is larger than {MAX_YAML_BYTES // MIB:,} MiB, which is the limit for YAML; dump it as JSON")
    text = _without_logs(file.text)
    if _TABLE.match(text):
        raise file.error("this is a table from kubectl get; run it again with -o json", 1)
    builder = Builder(text)

    def place(value: Any, parent: Source, field: FieldPath) -> Source:
        span = builder.spans.get(id(value))
        return YamlSource(file, text, span) if span else Nested(parent, field)

    try:
        for value, span in builder.documents():
            _check_repeats(file, value, builder.repeats, warn)
            if value is not None:
                yield Entry(value, YamlSource(file, text, span), place)
    except BuildError as error:
        raise _explain(file, text, error.cause, error.line, error.line) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        began = error.context_mark.line + 1 if error.context_mark else line
        raise _explain(file, text, error.problem or "", line, began) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise file.error("holds a control character, which YAML does not allow", line) from None


def _check_repeats(file: File, value: Any, repeats: list[Repeat], warn: Callable[[str], None]) -> None:
    """kubectl lets the later of two equal keys win, which can lose a field, an object or a whole list."""
    if not repeats:
        return
    top = {repeat.key: repeat.line for repeat in repeats if repeat.depth == 1}
    if "items" in top:
        raise file.error("a second list starts here; put a line of --- between them", min(top.values()))
    if "kind" in top:
        warn(str(file.error("a line of --- seems to be missing; as in kubectl, later fields win", min(top.values()))))
        return
    kind = value.get("kind") if isinstance(value, dict) else None
    for key, _, line in repeats[:_MAX_REPEATS]:
        if kind == "Scenario":
            raise file.error(f"{key} is written twice, so the first would be lost", line)
        if kind in WORKLOAD_KINDS:
            warn(str(file.error(f"{key} is written twice; as in kubectl, the later one wins", line)))


def _without_logs(text: str) -> str:
    """Blank the log sections of `kubectl cluster-info dump`, and byte-order marks left by joining files."""
    if "==== START logs for " in text:
        text = _LOGS.sub(lambda logs: "\n" * logs[0].count("\n"), text)
    return text.replace("\n\ufeff", "\n")


def _explain(file: File, text: str, problem: str, line: int, began: int) -> InputError:
    """Name the usual causes. The text itself is never quoted, since it may belong to a Secret."""
    lines = text.split("\n", line)[:line]
    for sign, cause in _SIGNS:
        for number in (line, began, line - 1, 1):
            if 0 < number <= len(lines) and re.search(sign, lines[number - 1]):
                return file.error(cause, number)
    if "nesting depth" in problem:
        return file.error(TOO_DEEP, line)
    if "end of stream" in problem or (line > text.rstrip().count("\n") + 1):
        return file.error("the file ends before what starts here is closed; was it cut short?", began)
    if "expected ':'" in problem:
        return file.error("expected 'key: value'; check the colon, the space after it and the indentation", began)
    if any(sign in problem for sign in ("expected key", "'-' indicator", "not allowed in this context")):
        return file.error(f"the indentation is off, or a value needs quotes ({problem})", line)
    if "cannot start any token" in problem:
        return file.error("a value that starts with @, ` or % needs quotes", line)
    return file.error(problem, line)
