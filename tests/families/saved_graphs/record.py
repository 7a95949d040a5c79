"""Writes the models with real TF 1.15, and records what the programs then print there.

PYTHONPATH=tests python tests/families/saved_graphs/record.py [--models]
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from running import output_of

HERE = Path(__file__).parent


def model_files():
    paths = (path for path in (HERE / "models").rglob("*") if path.is_file())
    return {path.relative_to(HERE).as_posix(): path.read_bytes() for path in paths}


if __name__ == "__main__":
    if "--models" in sys.argv:
        shutil.rmtree(HERE / "models", ignore_errors=True)
        subprocess.run([os.environ["TF1_PYTHON"], "write_models.py"], cwd=HERE, check=True)
    for path in (HERE / "programs").glob("*.py"):
        printed = output_of(model_files() | {"main.py": path.read_text()}, tf1=True)
        path.with_suffix(".txt").write_text(printed)
