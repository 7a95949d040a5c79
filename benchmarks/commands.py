"""What the other commands cost, on a small and a large generated input, start-up included.

python benchmarks/commands.py [--only NAME...]
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import TF2MIGRATE, measure
from speed import commit_as_new

SAMPLE = (Path(__file__).parents[1] / "samples/regression/train.py").read_text()
DEEP = """\
import tensorflow as tf
weights = [tf.Variable(1.0) for _ in range({size})]
with tf.GradientTape() as tape:
    h = tf.constant(0.5)
    for number, weight in enumerate(weights):
        h = tf.tanh((tf.round(h) if number == {size} // 2 else h) * weight + 1)
tape.gradient(h, weights)
"""


def convert_source(folder, functions):
    helpers = (f"def scaled_{n}(h):\n    return tf.log(h) * {n}\n" for n in range(functions))
    (folder / "train.py").write_text(SAMPLE + "".join(helpers))
    call = "import tf2migrate; tf2migrate.convert_source(open('train.py').read())"
    return [sys.executable, "-c", call]


def notebook(folder, cells):
    shown = [{"output_type": "stream", "name": "stdout", "text": ["x" * 20_000]}]
    sources = [SAMPLE, *(f"print(inputs.sum() * {n})" for n in range(cells - 1))]
    cell = {"cell_type": "code", "metadata": {}, "execution_count": 1, "outputs": shown}
    document = {"nbformat": 4, "nbformat_minor": 2, "metadata": {}}
    document["cells"] = [cell | {"source": source} for source in sources]
    (folder / "train.ipynb").write_text(json.dumps(document, indent=1))
    return [*TF2MIGRATE, "convert", "train.ipynb", "--out", "../new"]


def write_scripts(folder, count):
    for number in range(count):
        (folder / f"train_{number}.py").write_text(SAMPLE.replace("16", str(8 + number)))


def suggest(folder, scripts):
    """For a branch that adds one script."""
    write_scripts(folder, scripts)
    commit_as_new(folder)
    (folder / "added.py").write_text(SAMPLE)
    commit = "-c user.name=benchmark -c user.email=benchmark@localhost commit -qm ."
    for words in ("add .", commit):
        subprocess.run(["git", *words.split()], cwd=folder, check=True)
    return [*TF2MIGRATE, "suggest", ".", "--base", "HEAD~"]


def migrate(folder, scripts):
    write_scripts(folder, scripts)
    return [*TF2MIGRATE, "migrate", ".", "--out", "../new"]


def diagnose(folder, layers):
    (folder / "train.py").write_text(DEEP.format(size=layers))
    return [*TF2MIGRATE, "diagnose", "train.py"]


SIZES = {
    convert_source: ("more functions", 0, 5000),
    notebook: ("cells", 10, 1000),
    suggest: ("other scripts", 1, 500),
    migrate: ("scripts", 1, 20),
    diagnose: ("layers", 4, 2000),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=[prepare.__name__ for prepare in SIZES])
    only = parser.parse_args().only
    for prepare, (unit, *sizes) in SIZES.items():
        for size in sizes if not only or prepare.__name__ in only else ():
            with tempfile.TemporaryDirectory() as scratch:
                (folder := Path(scratch, "old")).mkdir()
                cost = measure(prepare(folder, size), folder)
            work = f"{prepare.__name__}, {size} {unit}"
            print(f"{work:36} {cost.cpu:6.1f} s of CPU in {cost.wall:.1f} s", flush=True)


if __name__ == "__main__":
    main()
