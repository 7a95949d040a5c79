"""Programs, each with right and wrong ports."""

import tomllib
from pathlib import Path

import pytest

from sampling import sampled

PAIRS = Path(__file__).with_name("pairs")
VARIANTS = {
    f"{path.parent.name}.{variant['name']}": (path.parent, variant)
    for path in sorted(PAIRS.glob("*/pair.toml"))
    for variant in tomllib.loads(path.read_text())["variant"]
}
# The kind, step and variable of the first difference, and words that point to its cause.
DIAGNOSES = {
    "classifier.dropout-lost": ("gradient", 1, "hidden/", "draws 512 uniform numbers"),
    "classifier.gradient-cut": ("missing gradient", 1, "hidden/", "is None in the port"),
    "classifier.bias-untrained": ("untrained variable", 1, "hidden/bias", "never trains"),
    "classifier.gradients-scaled": ("gradient", 1, "hidden/", "100% of its size"),
    "classifier.late-decay": ("update", 4, "hidden/", "of its movement"),
    "classifier.initial-spread": ("initial value", 0, "hidden/kernel", "deviation 0.05"),
    "classifier.input-scale": ("gradient", 1, "hidden/", "The inputs differ"),
    "two-players.average-never-updated": ("lost state", 1, "average", "never updates"),
    "two-players.noise-drawn-once": ("gradient", 2, "forger/codes", "draws 32 normal numbers"),
    "whole-run.late-rate": ("update", 32, "w1", "of its movement"),
    "whole-run.target-never-follows": ("lost state", 26, "target", "never updates"),
}


def port_of(name, tmp_path):
    pair, variant = VARIANTS[name]
    text = (pair / "tf2" / "main.py").read_text()
    for old, new in variant.get("replace", []):
        assert text.count(old) == 1
        text = text.replace(old, new)
    (tmp_path / "main.py").write_text(text)
    return pair / "tf1", tmp_path


@pytest.mark.parametrize("name", sampled(VARIANTS, one_in=2, always=DIAGNOSES))
def test_verdict_on_the_embedded_default(name, compare, tmp_path):
    result = compare(*port_of(name, tmp_path))
    assert result.verdict == VARIANTS[name][1]["verdict"], result.summary
    if name in DIAGNOSES:
        kind, step, variable, words = DIAGNOSES[name]
        first = result.differences[0]
        assert (first.kind, first.step) == (kind, step)
        assert first.variable.startswith(variable)
        assert first.error > first.allowed
        assert words in result.summary
        assert {site.side for site in first.sites} == {"original", "converted"}


@pytest.mark.parametrize(
    "name", ["classifier.as-ported", "two-players.noise-drawn-once", "whole-run.as-ported"]
)
def test_verdict_on_real_tf1(name, compare, real_tf1, tmp_path):
    result = compare(*port_of(name, tmp_path), on=real_tf1)
    assert result.verdict == VARIANTS[name][1]["verdict"], result.summary
    assert "TensorFlow 1.15" in result.original_environment
    assert result.original_losses[0] == pytest.approx(result.converted_losses[0], rel=1e-5)
