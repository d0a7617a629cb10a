"""The documents of a YAML file, with sources that find a field's line on demand."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from bayplan.inputs.entry import Entry, Nested
from bayplan.inputs.files import MAX_YAML_BYTES, File, FileSource
from bayplan.inputs.yaml_builder import Builder, BuildError, Repeat, Span, field_marks
from bayplan.inputs.yaml_faults import check_text, explain
from bayplan.kube.document import Source
from bayplan.kube.meta import FieldPath

_MAX_REPEATS = 10  # warnings for one document
_LOGS = re.compile(r"^==== START logs for .*?(?:==== END logs for [^\n]*|\Z)", re.MULTILINE | re.DOTALL)
_NOT_READ = ("ConfigMap", "Secret", "CustomResourceDefinition")  # no repeated key of theirs is worth a warning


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
        raise file.too_large(MAX_YAML_BYTES)
    text = _without_logs(file.text)
    check_text(file, text)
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
        raise explain(file, text, error.cause, error.line, error.line) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        began = error.context_mark.line + 1 if error.context_mark else line
        raise explain(file, text, error.problem or "", line, began) from None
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
    fields = value if isinstance(value, dict) else {}
    kind = fields.get("kind")
    if "apiVersion" not in fields or "name" in fields:  # no object, or one whose indentation is lost
        return
    if "kind" in top:
        warn(str(file.error("a line of --- seems to be missing; as in kubectl, later fields win", min(top.values()))))
        return
    for key, _, line in repeats[:_MAX_REPEATS]:
        if kind == "Scenario":
            raise file.error(f"{key} is written twice, so the first would be lost", line)
        if kind not in _NOT_READ:
            warn(str(file.error(f"{key} is written twice; as in kubectl, the later one wins", line)))


def _without_logs(text: str) -> str:
    """Blank the log sections of `kubectl cluster-info dump`, and byte-order marks left by joining files."""
    if "==== START logs for " in text:
        text = _LOGS.sub(lambda logs: "\n" * logs[0].count("\n"), text)
    return text.replace("\n\ufeff", "\n")
