"""A program that loses something in the conversion is `partial`, and the terminal says what."""

import pytest

from running import conversion_of
from tf2migrate import cli
from trees import write_tree

HEAD = """\
import tensorflow as tf
USE_AUDIO = False
x = tf.placeholder(tf.float32, [])
sess = tf.Session()
print(sess.run(x * 2, {x: 1.0}))
"""
LOST = "tf.contrib.ffmpeg.decode_audio(1)"
EXPORT = "tf.train.write_graph(sess.graph.as_graph_def(), 'out', 'graph.pb')"


def converted(code, tmp_path, capsys):
    write_tree(tmp_path / "old", {"main.py": HEAD + code + "\n"})
    status = cli.run(["convert", str(tmp_path / "old"), "--out", str(tmp_path / "new")])
    lines = capsys.readouterr().out.splitlines()
    return status, lines[0].split()[0], [line.split(":")[1] for line in lines if ": manual" in line]


@pytest.mark.parametrize(
    "code",
    [
        EXPORT,
        f"if USE_AUDIO: {LOST}",
        f"def load(): {LOST}\nif USE_AUDIO: load()",
        f"def load(): {LOST}\ndef outer(): load()\nsamples = outer() if len([]) else None",
        f"def load(): {LOST}\n{{'audio': load, 'none': dict}}['none']()",
        f"def load(on): return on and {LOST}\nload(False)",
    ],
)
def test_a_loss_that_a_setting_can_reach_is_listed_and_ends_with_1(code, tmp_path, capsys):
    status, word, lines = converted(code, tmp_path, capsys)
    assert (status, lines) == (1, ["6"])
    assert word in ("partial", "refused")


def test_each_block_that_nothing_reaches_is_listed(tmp_path, capsys):
    code = "\n".join(f"def unused_{number}(): {LOST}" for number in range(40))
    assert converted(code, tmp_path, capsys) == (0, "converted", [str(n) for n in range(6, 46)])


def test_silencing_a_loss_accepts_it(tmp_path, capsys):
    code = f"{EXPORT}  # tf2migrate: ignore[exports]"
    assert converted(code, tmp_path, capsys) == (0, "converted", [])


def test_a_saved_graph_is_lost_if_another_script_loads_it():
    load = "import tensorflow as tf\ntf.train.import_meta_graph('{}/model.meta')\n"
    save = "w = tf.Variable(1.0)\ntf.train.Saver().save(sess, 'runs/model')\n"
    files = {"train.py": HEAD + save, "serve.py": load.format("runs")}
    _, training = conversion_of(files).programs
    (loss,) = (finding for finding in training.findings if finding.kind == "manual")
    assert (training.status, loss.span.path, loss.span.line) == ("partial", "serve.py", 2)

    files["serve.py"] = load.format("zoo").replace("model", "vgg")
    assert conversion_of(files).programs[1].status == "converted"
