"""The sample plug-in, installed as a user would install it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import tf2migrate
from manual.pages import block_of
from running import assert_same_numbers, output_of
from tf2migrate.engine.catalog import load_rules
from tf2migrate.rule import Example
from tf2migrate.rule_testing import assert_examples_convert

SAMPLE = Path(__file__).parents[2] / "samples/plugin"
PROGRAM = (SAMPLE / "program/main.py").read_text()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
    subprocess.run([*install, folder, SAMPLE], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield folder
    load_rules.cache_clear()


def test_the_command_converts_the_wrapper_to_the_same_numbers(site, tmp_path, monkeypatch):
    monkeypatch.delenv("TF2_BEHAVIOR", raising=False)  # Importing TF2 sets it, and TF1 obeys it.
    command = [sys.executable, "-m", "tf2migrate", "convert", SAMPLE / "program"]
    environment = os.environ | {"PYTHONPATH": str(site)}
    subprocess.run([*command, "--out", tmp_path / "out"], env=environment, check=True)
    converted = {path.name: path.read_text() for path in (tmp_path / "out").glob("*.py")}
    assert "housenet" not in converted["main.py"]
    original = {"main.py": PROGRAM, "housenet.py": (SAMPLE / "housenet.py").read_text()}
    assert_same_numbers(output_of(original, tf1=True), output_of(converted))


def test_the_library_uses_a_plugin_only_when_told_to(site):
    assert "leaky_relu" in tf2migrate.convert_source(PROGRAM, plugins=["housenet"]).text
    assert tf2migrate.convert_source(PROGRAM).text == PROGRAM


def test_the_rest_of_the_wrapper_gets_the_advice(site):
    program = PROGRAM.replace("tf.Session()", "housenet.on_farm('job')")
    findings = tf2migrate.convert_source(program, plugins=["housenet"]).findings
    assert any("platform team" in finding.message for finding in findings)


def test_the_helper_accepts_true_examples_only(site, monkeypatch):
    documented = {}
    exec(block_of("docs/writing-rules.md", "python", "assert_examples_convert"), documented)
    documented["test_examples"]()
    rule = sys.modules["housenet_rules"].rule
    right = rule.examples[0]
    monkeypatch.setattr(
        rule, "examples", [Example(right.before, right.after.replace("0.1", "0.2"))]
    )
    with pytest.raises(AssertionError, match="alpha=0.2"):
        assert_examples_convert("housenet")
