"""Interpreters that import TensorFlow once for the whole session."""

import os
import textwrap
from dataclasses import replace

import pytest

from tf2migrate.verification.finite_differences import check_repaired
from tf2migrate.verification.judge import judge
from tf2migrate.verification.program import Program, Settings
from tf2migrate.verification.runner import Runner
from tf2migrate.verification.workspace import Tree

IMPORTS = "import numpy as np\nimport tensorflow as tf\n"


@pytest.fixture(scope="session")
def tf1_python():
    if not os.environ.get("TF1_PYTHON"):
        pytest.skip("TF1_PYTHON does not name an interpreter with TF 1.15")
    return os.environ["TF1_PYTHON"]


@pytest.fixture(scope="session")
def tf2():
    with Runner() as runner:
        yield runner


@pytest.fixture(scope="session")
def embedded():
    with Runner(as_tf1=True) as runner:
        yield runner


@pytest.fixture(scope="session")
def real_tf1(tf1_python):
    with Runner(tf1_python, as_tf1=True) as runner:
        yield runner


@pytest.fixture
def write_program(tmp_path):
    """Writes main.py, after the usual two imports, into a folder of the given name."""

    def write(name, text):
        (tmp_path / name).mkdir(exist_ok=True, parents=True)
        (tmp_path / name / "main.py").write_text(IMPORTS + textwrap.dedent(text))
        return tmp_path / name

    return write


@pytest.fixture
def compare(write_program, tf2, embedded):
    """Verifies two programs, each given as a folder or as text."""

    def run(
        original,
        converted,
        *,
        on=embedded,
        port_on=tf2,
        repaired=False,
        keep=False,
        today=None,
        mend=dict,
        **options,
    ):
        before, after = (
            Tree.locate(write_program(name, it) if isinstance(it, str) else it, "main.py")
            for name, it in (("old", original), ("new", converted))
        )
        settings = Settings(**options)
        port = Program("converted", after, before, port_on, settings)
        if repaired:
            return check_repaired(port)
        reference = Program("original", before, after, on, settings)
        modern = today and (lambda: replace(reference, runner=today))
        return judge(reference, port, keep, on_todays_libraries=modern, mend=mend)

    return run
