"""`why` on whole scripts: one warning at the right line, a fix that cures, and no false alarm.

The scripts and their marks are model-written, and many restate public bug reports.

    # fault          marks a statement that counts as the place of the mistake
    # fault?         is the same, but only the author knows whether it was meant, so a note will do
    # says: REGEX    must match the finding's cause or advice
    # no edit        says that the cure is given in words. Without it, there must be a diff.
    # needs torch    says that the script uses something that minigrad lacks

A script that can tell whether it did what its author meant prints "cured: True" or "cured: False".
"""

import ast
import linecache
import re
from pathlib import Path
from textwrap import indent

import pytest

import minigrad
from minigrad.pitfalls.catalog import all_pitfalls
from tests.explain.running import run
from tests.explain.sampling import sampled

SCRIPTS = Path(__file__).parent / "scripts"
PITFALLS = all_pitfalls(with_torch_only=True)


def each_in(folder):
    paths = sorted((SCRIPTS / folder).glob("*.py"))
    cases = sampled(paths, 20, lambda path: path.stem, lambda path: "founding" in path.stem)
    return pytest.mark.parametrize("path", cases)


def read(path, engine):
    source = path.read_text(encoding="utf-8")
    if "# needs torch" in source and engine is minigrad:
        pytest.skip("the script needs torch")
    return source


def marked_lines(source):
    marks = {n for n, line in enumerate(source.splitlines(), 1) if re.search(r"# fault\??$", line)}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.stmt) and not hasattr(node, "body") and node.end_lineno in marks:
            marks.update(range(node.lineno, node.end_lineno))
    return marks


@each_in("broken")
def test_one_warning_names_the_line_and_its_fix_cures(either, path, tmp_path):
    source = read(path, either)
    result = run(either, source, tmp_path)
    candidates = result.findings if "# fault?" in source else result.warnings
    at_the_line = [found for found in candidates if found.line in marked_lines(source)]
    assert at_the_line and result.warnings in ([], at_the_line[:1]), result.report
    found = at_the_line[0]
    for words in re.findall(r"^# says: (.*)$", source, re.MULTILINE):
        assert re.search(words, found.cause + found.advice, re.IGNORECASE), result.report
    assert all(each.pitfall in PITFALLS for each in result.findings)
    has_edits = result.fixed_source != source
    assert has_edits == ("# no edit" not in source), result.report
    if has_edits:
        cured = run(either, result.fixed_source, tmp_path)
        assert (cured.error, cured.warnings) == (None, []), result.report + cured.report
        assert "cured: False" not in cured.output, result.report
        if "step()" in source and found.code != "non-finite":
            assert any(outcome.startswith("learned") for outcome in cured.outcomes), cured.report


@each_in("healthy")
def test_a_healthy_script_gets_no_warning(either, path, tmp_path):
    result = run(either, read(path, either), tmp_path)
    assert (result.error, result.warnings) == (None, []), result.report


@pytest.mark.parametrize(
    "path", sorted((SCRIPTS / "broken").glob("spelling_*.py")), ids=lambda path: path.stem
)
def test_a_verdict_needs_no_source_code(either, path, tmp_path, monkeypatch):
    source = read(path, either)
    with_source = run(either, source, tmp_path).warnings
    monkeypatch.setattr(linecache, "getlines", lambda *_: [])
    without = run(either, source, tmp_path).warnings
    assert [(x.code, x.line) for x in without] == [(x.code, x.line) for x in with_source] != []
    assert not any(found.edits for found in without)


@pytest.mark.parametrize(
    "name",
    ["broken/actor_critic_bandit", "broken/audio_encoder_stages", "healthy/epoch_loss_stack"],
)
def test_it_is_all_the_same_inside_a_function_whose_variables_die(either, name, tmp_path):
    source = (SCRIPTS / f"{name}.py").read_text(encoding="utf-8")
    outside, inside = (
        [(found.code, found.level, found.line) for found in run(either, text, tmp_path).findings]
        for text in (f"\n{source}", f"def everything():\n{indent(source, '    ')}everything()")
    )
    assert inside == outside


def test_an_idle_term_does_not_hide_a_cut_inside_another_term(either, tmp_path):
    source = (SCRIPTS / "broken" / "vae_sample.py").read_text(encoding="utf-8")
    penalty = (
        "    penalty = dec.weight.square().sum().detach()  # fault\n    loss = loss + penalty\n"
    )
    source = source.replace("    opt.zero_grad()\n", f"{penalty}    opt.zero_grad()\n")
    result = run(either, source, tmp_path)
    assert sorted(found.line for found in result.warnings) == sorted(marked_lines(source))


def test_a_script_that_is_indented_with_tabs_gets_a_diff_that_lines_up(tmp_path):
    source = (SCRIPTS / "broken" / "vae_sample.py").read_text(encoding="utf-8")
    report = run(minigrad, source.replace("    ", "\t"), tmp_path).report
    assert "+   z = " in report and "\\t" not in report
