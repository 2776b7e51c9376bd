"""Running the user's script through the command line, once, in a worker that is then discarded."""

import atexit
import io
import json
import sys
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

from minigrad.cli.main import main
from minigrad.explain import trace
from minigrad.explain.edits import Edit, edited
from minigrad.explain.graph.tracing import Trace
from minigrad.runner import tracebacks
from minigrad.runner.refusals import lacks_feature
from minigrad.runner.script import Outcome, Script, run_script
from minigrad_page.lacks import what_differed, what_is_lacking

SCRIPT = "script.py"
FINDINGS = Path("/tmp/findings.json")


def run(source: str) -> dict[str, Any]:
    """`minigrad run script.py`"""
    return _command(["run"], source)


def why(source: str) -> dict[str, Any]:
    """`minigrad why script.py`. Each finding also gets the source as it is after its edits."""
    file, decode = str(Path(SCRIPT).resolve()), json.JSONDecoder().decode
    result = _command(["why", "--json", str(FINDINGS)], source)
    everything = decode(FINDINGS.read_text("utf-8"))["findings"]
    findings = [finding for finding in everything if not finding["is_routine"]]  # as in the report
    for finding in findings:
        edits = [
            Edit(edit["file"], tuple(edit["start"]), tuple(edit["end"]), edit["text"])
            for edit in finding["edits"]
        ]
        is_here = edits and all(edit.file == file for edit in edits)
        finding["fixed"] = edited(source, edits) if is_here else None
        finding["in_script"] = finding["file"] == file
    return result | {"findings": findings}


@dataclass
class _Observer:
    """Stands between the command and the script, to trace it and to keep their outputs apart."""

    error: BaseException | None = None
    traced: Trace = field(default_factory=lambda: trace(last_only=True))
    report: io.StringIO = field(default_factory=io.StringIO)

    def run_script(self, script: Script) -> Outcome:
        with self.traced:
            outcome = run_script(script, _report_mistake)
        self.error = outcome.error
        sys.stdout = self.report
        return outcome


def _report_mistake(error: BaseException) -> None:
    """What the page lacks gets a notice of its own, and no traceback."""
    if not what_is_lacking(error):
        with patch.object(tracebacks, "is_plain", bool):  # or minigrad's frames would be shown
            tracebacks.report(error)


def _command(words: list[str], source: str) -> dict[str, Any]:
    path = Path(SCRIPT).resolve()
    path.write_text(source, "utf-8")
    observer = _Observer()
    with (
        patch("minigrad.cli.run.run_script", observer.run_script),
        patch("minigrad.cli.why.run_script", observer.run_script),
    ):
        status = main([*words, SCRIPT])
    atexit._run_exitfuncs()
    error = observer.error
    return {
        "status": status,
        "error_line": _line_of(error, path),
        "lacking": what_is_lacking(error),
        "local_command": _local_command(words[0], error),
        "difference": what_differed(error, source),
        "report": observer.report.getvalue(),
        "frames": observer.traced.frames,
    }


def _line_of(error: BaseException | None, path: Path) -> int | None:
    if isinstance(error, SyntaxError) and error.filename == str(path):
        return error.lineno
    frames = traceback.walk_tb(error.__traceback__) if error else ()
    lines = [line for frame, line in frames if frame.f_code.co_filename == str(path)]
    return lines[-1] if lines else None


def _local_command(command: str, error: BaseException | None) -> str:
    if not lacks_feature(error):
        return f"minigrad {command} {SCRIPT}"
    return f"minigrad why --engine torch {SCRIPT}" if command == "why" else f"python {SCRIPT}"
