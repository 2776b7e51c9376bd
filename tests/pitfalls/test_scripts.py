"""Every pitfall script prints what it says it prints, on both engines."""

import io
import runpy
from contextlib import redirect_stdout

import pytest

from minigrad.cli.pitfalls import run_parts
from minigrad.pitfalls.catalog import all_pitfalls

PITFALLS = all_pitfalls()
every_pitfall = pytest.mark.parametrize("pitfall", PITFALLS.values(), ids=PITFALLS)


@pytest.fixture(scope="module", params=["minigrad", "torch"])
def outputs(request):
    """The output of each part, by its program, from one process per engine."""
    parts = [part for pitfall in PITFALLS.values() for part in (pitfall.broken, pitfall.fix)]
    return {part.program: output for part, output in zip(parts, run_parts(request.param, parts))}


@every_pitfall
def test_the_broken_part_shows_the_symptom(outputs, pitfall):
    output = outputs[pitfall.broken.program]
    assert output.printed.splitlines() == pitfall.broken.prints
    assert bool(output.messages) == bool(pitfall.broken.messages), output.messages
    for phrase in pitfall.broken.messages:
        assert phrase in output.messages


@every_pitfall
def test_the_fix_cures_it(outputs, pitfall):
    output = outputs[pitfall.fix.program]
    assert output.printed.splitlines() == pitfall.fix.prints != pitfall.broken.prints
    assert output.messages == ""


@every_pitfall
@pytest.mark.filterwarnings("ignore")
def test_the_whole_file_runs_as_a_plain_torch_script(pitfall):
    with redirect_stdout(io.StringIO()) as stdout:
        runpy.run_path(str(pitfall.path), run_name="__main__")
    assert stdout.getvalue().splitlines() == pitfall.broken.prints + pitfall.fix.prints


@every_pitfall
def test_it_fits_a_terminal(pitfall):
    lines = (pitfall.broken.program + pitfall.fix.code).splitlines()
    assert max(map(len, lines)) <= 80
