"""`migrate` bridges what is refused, and what it has converted wrongly."""

import tf2migrate
from tf2migrate.engine.catalog import Catalog
from tf2migrate.report import text
from trees import write_tree

PROGRAM = """\
import tensorflow as tf
from shared import scaled

x = tf.placeholder(tf.float32, [])
w = tf.Variable(2.0)
loss = {loss}
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        print("%.4f" % sess.run([train, loss], {{x: 1.5}})[1])
"""


def test_every_program_ends_up_equivalent(tmp_path, monkeypatch):
    right = Catalog.reference
    wrong = {"tf.math.log": "tf.math.sqrt"}
    monkeypatch.setattr(Catalog, "reference", lambda *given: wrong.get(r := right(*given), r))
    losses = {
        "fine.py": "scaled(w * x)",
        "miswritten.py": "tf.log(scaled(w * x))",
        "refused.py": 'eval("scaled(w * x)")',
    }
    files = {name: PROGRAM.format(loss=loss) for name, loss in losses.items()}
    files["shared.py"] = "import tensorflow as tf\n\ndef scaled(x):\n    return tf.square(x)\n"
    migration = tf2migrate.migrate(write_tree(tmp_path / "old", files), tmp_path / "new")

    conversion = migration.conversion
    assert [p.status for p in conversion.programs] == ["converted", "bridged", "bridged"]
    assert [(v.entry, v.verdict) for v in migration.verifications] == [
        (name, "equivalent") for name in losses
    ]
    manual = [(f.span.path, f.rule) for f in conversion.findings if f.kind == "manual"]
    assert manual == [("miswritten.py", "conversion-defect"), ("refused.py", "dynamic-code")]
    assert "defect of tf2migrate" in "".join(text.blockers_text(conversion))
    assert not migration.succeeded
    assert "tf1_bridge" in (tmp_path / "new/miswritten.py").read_text()
    assert "tf-keras" in (tmp_path / "new/requirements.txt").read_text()
