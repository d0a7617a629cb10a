"""Files, folders and streams to Documents, each of which knows its file and line."""

from bayplan.inputs.files import File, FileSource
from bayplan.inputs.reader import FileReader, documents, read
from bayplan.inputs.scenario import Expect, Scenario, Step, WorkloadExpect, find_scenarios, read_scenario

__all__ = [
    "Expect",
    "File",
    "FileReader",
    "FileSource",
    "Scenario",
    "Step",
    "WorkloadExpect",
    "documents",
    "find_scenarios",
    "read",
    "read_scenario",
]
