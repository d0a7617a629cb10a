"""Files, folders and streams to Documents, each of which knows its file and line."""

from bayplan.inputs.expect import Expect, WorkloadExpect
from bayplan.inputs.files import File, FileSource
from bayplan.inputs.reader import FileReader, documents, read
from bayplan.inputs.scenario import Scenario, find_scenarios, read_scenario

__all__ = [
    "Expect",
    "File",
    "FileReader",
    "FileSource",
    "Scenario",
    "WorkloadExpect",
    "documents",
    "find_scenarios",
    "read",
    "read_scenario",
]
