"""Records what the programs print on real TF 1.15, which TF1_PYTHON must name.

PYTHONPATH=tests python tests/families/record.py [NAME...]
"""

import os
import sys
from pathlib import Path

from running import output_of

PROGRAMS = Path(__file__).with_name("programs")

if __name__ == "__main__":
    if not os.environ.get("TF1_PYTHON"):
        sys.exit("Set TF1_PYTHON to a Python with TensorFlow 1.15.")
    for path in [PROGRAMS / f"{name}.py" for name in sys.argv[1:]] or PROGRAMS.glob("*.py"):
        path.with_suffix(".txt").write_text(output_of(path.read_text(), tf1=True))
