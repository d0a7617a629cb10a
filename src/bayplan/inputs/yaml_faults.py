"""Name the usual causes of text that is not a manifest. The text is never quoted, since it may belong to a Secret."""

import re

from bayplan.inputs.files import File
from bayplan.kube.document import TEMPLATE_LEFT, TOO_DEEP, InputError

_AGAIN = "run kubectl get with -o json instead"
# What kubectl prints for people, by its first lines. Some of it would pass for YAML.
_OTHER_OUTPUT = (
    (
        r"(?:.*\n){0,2}?\s*(?:NAMESPACE +)?(?:NAME|LAST SEEN) {2,}[A-Z]",
        "a table from kubectl get; run it again with -o json",
    ),
    (r"\w[\w./-]* {2,}[\w/,<>-]+ {2,}[\w<]", "a table from kubectl get; run it again with -o json"),
    (r"Name: {3,}\S+\r?\n[A-Z]", f"the output of kubectl describe; {_AGAIN}"),
    (r"[a-z0-9.]+/[\w.:-]+\r?\n", f"a list of names; {_AGAIN}"),
)
_MESSAGE = (
    r"^(?:Error from server|[Ee]rror:|Warning:|WARNING:|No resources found|The connection to|[EWI]\d{4} \d\d:)",
    "a message from kubectl or helm stands where objects should; check the command, and leave its stderr out",
)
# What gives the cause away, when it stands near a line that does not parse or at the top of the file.
_SIGNS = (
    (r"(?:^\s*|[:-] +)\{\{", TEMPLATE_LEFT),
    (r"^ *\t", "a tab is used for indentation; YAML needs spaces"),
    (r"^(?:<{7}|={7}|>{7})", "an unresolved merge conflict"),
    (r"^```", "a Markdown code fence; remove it"),
    (r"^\s*//", "a // comment, which neither JSON nor YAML allows"),
    (r"(?:^ *-?|:)\xa0", "a no-break space, as pasted from a web page, stands where a plain space should"),
    _MESSAGE,
)
_DUMP_START = re.compile(r"^apiVersion: v1\r?\nitems:\r?\n- ", re.MULTILINE)
_DUMP_END = re.compile(r"\nkind: \w*List\b")


class KubectlOutput(InputError):
    """What kubectl prints for people, saved where its objects were meant to be."""


def check_text(file: File, text: str) -> None:
    """Refuse what shows at a glance to be something else, or only part of a dump."""
    head = text[:4096].lstrip()
    for sign, what in _OTHER_OUTPUT:
        if re.match(sign, head):
            raise KubectlOutput(*file.error(f"this is {what}", 1).args)
    if re.match(_MESSAGE[0], head) and "kind" not in text:
        error = file.error(_MESSAGE[1], 1)  # some other tool's settings may start with `error:` too
        raise KubectlOutput(*error.args) if head.startswith(("Error from server", "The connection to")) else error
    # kubectl writes a list's kind after its items, and YAML that is cut between two lines is still YAML.
    last = text.rfind("\nitems:")
    if (start := _DUMP_START.search(text, max(last - 16, 0), last + 12)) and not _DUMP_END.search(text, start.end()):
        before = text[text.rfind("---", 0, start.start()) + 1 : start.start()]
        if not _DUMP_END.search(f"\n{before}"):
            raise file.error("the list ends without its kind: List; the file was cut short", _last_line(text))


def explain(file: File, text: str, problem: str, line: int, began: int) -> InputError:
    """For the parser's `problem` on `line`, in something that `began` on an earlier one."""
    lines = text.split("\n", line)[:line]
    for sign, cause in _SIGNS:
        for number in (line, began, line - 1, 1):
            if 0 < number <= len(lines) and re.search(sign, lines[number - 1]):
                return file.error(cause, number)
    if "nesting depth" in problem:
        return file.error(TOO_DEEP, line)
    if "end of stream" in problem or line > _last_line(text):
        return file.error("the file ends before what starts here is closed; was it cut short?", began)
    if "expected ':'" in problem:
        return file.error("expected 'key: value'; check the colon, the space after it and the indentation", began)
    if any(sign in problem for sign in ("expected key", "'-' indicator", "not allowed in this context")):
        return file.error(f"the indentation is off, or a value needs quotes ({problem})", line)
    if "cannot start any token" in problem:
        return file.error("a value that starts with @, ` or % needs quotes", line)
    return file.error(problem, line)


def _last_line(text: str) -> int:
    return text.rstrip().count("\n") + 1
