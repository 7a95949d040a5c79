"""Run under TensorFlow 1.15, this records in training_tf1.json what the tests compare with."""

import base64
import json
import tempfile
from pathlib import Path

import tensorflow as tf
import training_programs as programs
from tensorflow.examples.tutorials.mnist.input_data import read_data_sets


def names(*modules):
    return {name: getattr(m, name) for m in modules for name in dir(m) if name[0] != "_"}


def start():
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def expression(text):
    tf.reset_default_graph()
    scope = {**names(tf, tf.nn, tf.train, tf.image, tf.distributions), **programs.operands()}
    scope.pop("range")
    scope["smart_cond"] = tf.contrib.framework.smart_cond
    tf.set_random_seed(1)
    return programs.plain(tf.Session().run(eval(text, scope)))


def optimizer(text, kind):
    tf.reset_default_graph()
    step = tf.Variable(0, dtype=tf.int64, trainable=False)
    table, rate = programs.table_and_rate(kind, step)
    made = eval(text, dict(names(tf.contrib.opt, tf.train), rate=rate, step=step))
    train = made.minimize(programs.table_loss(kind, table, step), step)
    session = start()
    for _ in range(programs.STEPS):
        session.run(train)
    return programs.plain(session.run(table))


def checkpoint(layout, folder):
    """Train, save, and train on."""
    tf.reset_default_graph()
    variables = {name: tf.Variable(programs.waves(2), name=name) for name in "ab"}
    steps = []
    for losses in programs.LAYOUTS[layout]:
        adam = tf.train.AdamOptimizer(0.1)
        for trained in losses:
            loss = programs.layout_loss([variables[name] for name in trained], len(steps) + 2)
            steps.append(adam.minimize(loss))
    session = start()
    for step in steps * 2:
        session.run(step)
    path = tf.train.Saver().save(session, str(folder / "model"), write_meta_graph=False)
    saved = {
        n: programs.plain(tf.train.load_variable(path, n)) for n, _ in tf.train.list_variables(path)
    }
    for step in steps[::-1] * 2:
        session.run(step)
    files = {file.name: encoded(file) for file in sorted(folder.glob("model.*"))}
    later = programs.plain(session.run([variables["a"], variables["b"]]))
    return {"files": files, "saved": saved, "later": later}


def averages():
    tf.reset_default_graph()
    weight, step = tf.Variable([1.0, 2.0], name="w"), tf.Variable(3, False, name="step")
    doubled = weight * 2
    plain = tf.train.ExponentialMovingAverage(0.9, step)
    debiased = tf.train.ExponentialMovingAverage(0.8, zero_debias=True, name="debiased")
    restored = sorted(plain.variables_to_restore())
    updates = [plain.apply([weight, doubled]), debiased.apply([doubled])]
    session = start()
    for _ in range(3):
        session.run([weight.assign_add([1.0, -1.0]), step.assign_add(1)])
        session.run(updates)
    values = session.run([plain.average(weight), plain.average(doubled), debiased.average(doubled)])
    return {"values": programs.plain(values), "names": [plain.average_name(weight), restored]}


def summaries(folder):
    tf.reset_default_graph()
    programs.summarize(names(tf.summary), tf.name_scope, tf.constant(programs.waves(2, 2)))
    merged = [
        tf.summary.merge_all(),
        tf.summary.merge_all("test"),
        tf.summary.merge_all(scope="la"),
    ]
    with tf.summary.FileWriter(str(folder)) as writer:
        for step, summary in enumerate(tf.Session().run(merged)):
            writer.add_summary(summary, step * 10)
        writer.add_summary(tf.Summary(value=[tf.Summary.Value(tag="made", simple_value=2)]))
    return programs.digest(tf.train.summary_iterator(str(next(folder.glob("events.*")))))


def mnist(folder):
    tf.reset_default_graph()
    tf.set_random_seed(7)
    programs.write_mnist(str(folder))
    return programs.plain(programs.read_mnist(read_data_sets, str(folder)))


def vocabulary(folder, min_frequency):
    processor = tf.contrib.learn.preprocessing.VocabularyProcessor(7, min_frequency)
    results = programs.use_vocabulary(processor)
    processor.save(str(folder / "vocabulary"))
    return {"results": results, "file": encoded(folder / "vocabulary")}


def scipy_fit():
    tf.reset_default_graph()
    point = tf.Variable(programs.waves(2, dtype="float64"))
    loss, losses = tf.reduce_sum((point - [2, 3]) ** 4), []
    fit = tf.contrib.opt.ScipyOptimizerInterface(loss, options={"maxiter": 4})
    session = start()
    fit.minimize(session, fetches=[loss], loss_callback=losses.append)
    return programs.plain([session.run(point), losses])


def main(folder):
    record = {
        "expressions": {text: expression(text) for text in programs.EXPRESSIONS},
        "optimizers": {
            f"{kind} {text}": optimizer(text, kind) for text, kind in programs.TRAININGS
        },
        "checkpoints": {layout: checkpoint(layout, folder) for layout in programs.LAYOUTS},
        "averages": averages(),
        "summaries": summaries(folder),
        "mnist": mnist(folder),
        "vocabulary": [vocabulary(folder, minimum) for minimum in (0, 1)],
        "hparams": programs.use_hparams(tf.contrib.training.HParams),
        "scipy": scipy_fit(),
    }
    rows = (f'"{key}":{json.dumps(part, separators=(",", ":"))}' for key, part in record.items())
    programs.RECORD.write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
