"""`minigrad why` names each pitfall's declared causes, and has no complaint about its fix."""

import json
import subprocess
import sys

import pytest

from minigrad.pitfalls.catalog import all_pitfalls

PITFALLS = all_pitfalls()

# Starting Python and an engine for each script would take minutes, so one process does them all.
WHY_EACH = """
import sys
from minigrad.cli.main import main

engine, *scripts = sys.argv[1:]
for script in scripts:
    assert main(["why", "--engine", engine, "--json", script + ".json", script]) == 0, script
"""


@pytest.fixture(scope="module", params=["minigrad", "torch"])
def warned_of(request, tmp_path_factory):
    """The codes of the warnings on each part and each whole file, by its text."""
    folder = tmp_path_factory.mktemp(request.param)
    programs = {}
    for name, pitfall in PITFALLS.items():
        programs[folder / f"{name}-broken.py"] = pitfall.broken.program
        programs[folder / f"{name}-fix.py"] = pitfall.fix.program
        programs[folder / f"{name}-whole.py"] = pitfall.path.read_text(encoding="utf-8")
    for script, program in programs.items():
        script.write_text(program, encoding="utf-8")
    subprocess.run([sys.executable, "-c", WHY_EACH, request.param, *programs], check=True)

    codes = {}
    for script, program in programs.items():
        findings = json.loads(script.with_suffix(".py.json").read_bytes())["findings"]
        codes[program] = {found["code"] for found in findings if found["level"] == "warning"}
    return codes


@pytest.mark.parametrize("pitfall", PITFALLS.values(), ids=PITFALLS)
def test_why_tells_the_broken_part_from_the_fix(warned_of, pitfall):
    assert warned_of[pitfall.broken.program] == set(pitfall.causes)
    assert warned_of[pitfall.fix.program] == set()
    assert warned_of[pitfall.path.read_text(encoding="utf-8")] == set(pitfall.causes)


def test_every_cause_has_a_pitfall():
    assert {cause for pitfall in PITFALLS.values() for cause in pitfall.causes} == {
        "momentum-drift",
        "decay-drift",
        "stale-gradient",
        "thaw-kick",
        "never-updated",
        "not-in-optimizer",
        "running-stats",
        "non-finite",
    }
