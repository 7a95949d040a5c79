"""Each sample does what samples/README.md says of it."""

from pathlib import Path

import numpy as np
import pytest

from running import (
    assert_converts,
    assert_same_numbers,
    conversion_of,
    convert,
    files_at,
    output_of,
)
from tf2migrate.findings import Kind

SAMPLES = Path(__file__).parents[2] / "samples"


def assert_prints_losses(name, losses):
    expected = "".join(f"step {step}: loss {loss:.4f}\n" for step, loss in enumerate(losses))
    actual = output_of(convert(files_at(SAMPLES / name)), "train.py")
    assert_same_numbers(expected, actual, tolerance=2e-3)


@pytest.mark.parametrize("name", ["classifier", "sparse_gradients"])
def test_a_working_sample_prints_what_it_printed(name):
    assert_converts(files_at(SAMPLES / name), "train.py", tolerance=2e-3)


def test_the_scattered_note_learns():
    note, memory, losses = np.array([0.0, 1.0]), np.zeros([3, 2]), []
    for step in range(4):
        memory[step % 3] = note
        losses.append(np.sum((memory - 2) ** 2))
        note -= 0.25 * 2 * (note - 2)
    assert_prints_losses("scatter_loss", losses)


def test_the_half_ported_rate_learns():
    times, amounts, log_rate, losses = np.array([1.0, 2.0]), np.array([0.6, 0.4]), 0.0, []
    for _ in range(4):
        exponents = -np.exp(log_rate) * times
        errors = np.exp(exponents) - amounts
        losses.append(np.sum(errors**2))
        log_rate -= 0.5 * np.sum(2 * errors * np.exp(exponents) * exponents)
    assert_prints_losses("half_ported", losses)


def test_the_unrolled_rnn_converts_once_the_named_line_has_moved():
    text = (SAMPLES / "unrolled_rnn/train.py").read_text()
    (fault,) = (finding for finding in conversion_of(text).findings if finding.kind is Kind.FAULT)
    lines = text.splitlines(keepends=True)
    cause = lines.pop(fault.span.line - 1)
    lines.insert(fault.span.line - 2, cause.lstrip())
    assert_converts("".join(lines))


def test_every_sample_is_listed():
    listing = (SAMPLES / "README.md").read_text()
    assert not [path.name for path in SAMPLES.glob("[a-z]*/") if f"[{path.name}]" not in listing]
