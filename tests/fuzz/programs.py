"""Puts a whole random program together: graph, session, training loop and layout."""

import itertools
import re
from random import Random

from fuzz.graphs import WEIGHTS, Graph
from fuzz.housing import Files, Model, Section, indented
from fuzz.runs import VARIABLES, RunWriter, plan_run

SHOW = """
def show(label, *values):
    for value in values:
        if value is None:
            print(label, None)
        else:
            flat = np.ravel(value)
            total = np.sum((np.abs(flat) + 0.5 * flat) * np.arange(1, flat.size + 1))
            print(label, value.dtype, value.shape, '%.5f' % (1 + total))
"""
IMPORTS = [
    *[("tf", "import tensorflow as tf")] * 4,
    ("tensorflow", "import tensorflow"),
    ("tf1", "import tensorflow.compat.v1 as tf1\ntf1.disable_v2_behavior()"),
]
INITIALIZERS = [
    *[["sess.run(tf.global_variables_initializer())"]] * 2,
    ["init = tf.global_variables_initializer()", "sess.run(init)"],
    ["tf.initialize_all_variables().run(session=sess)"],
]


def program(seed):
    """The files of one TF1 program, whose entry is main.py."""
    random = Random(seed)
    graph, files = Graph(random), Files(random)
    firsts = graph.of("train", "update") + random.sample(graph.of("loss", "figure", "matrix"), 1)
    runs = [plan_run(random, graph, first) for first in firsts]
    random.shuffle(runs)
    last = plan_run(random, graph, graph.of("loss")[-1])
    variables = graph.of(*VARIABLES)
    models = [Model("a"), Model("b")] if random.random() < 0.15 else [Model("")]
    wanted = {name for run in [*runs, last] for name in run.names()}
    _write_graph(files, graph, models, wanted | {d.name for d in variables + graph.of("number")})

    session = random.choice(["with tf.Session() as", "tf.Session()", "tf.InteractiveSession()"])
    writer = RunWriter(files, has_default_session=session != "tf.Session()")
    loop = ["size = 2 + step % 2"]
    for run, model in itertools.product(runs, models):
        lines = writer.write(run, model)
        test = random.choice([None, None, None, "step % 2 == 0", "step > 0", "rng.rand() < 0.7"])
        loop += [f"if {test}:", *indented(lines)] if test else lines
    if random.random() < 0.3:
        loop += writer.new_op(random.choice(graph.of(*WEIGHTS)), random.choice(models))
    body = random.choice(INITIALIZERS) + _repeat(random, loop)
    for model in models:
        body += writer.write(last, model)
        listed = ", ".join(model.address[variable.name] for variable in variables)
        body.append(f"show('end', *sess.run([{listed}]))")
    for number in graph.of("number"):
        if (name := models[0].address[number.name]).isidentifier() and random.random() < 0.5:
            files.main(f"{name} = 100.0")
    if session.startswith("with"):
        body = [f"{session} sess:", *indented(body)]
    else:
        body = [f"sess = {session}", *body, "sess.close()"]
    if random.random() < 0.3:
        body = ["def main():", *indented(body), "", "if __name__ == '__main__':", "    main()"]
    files.main("", *body)
    return _texts(random, files)


def _write_graph(files, graph, models, wanted):
    definitions = graph.definitions
    cuts = files.random.sample(range(1, len(definitions)), files.random.choice([0, 0, 1, 1, 2, 3]))
    for number, (start, end) in enumerate(itertools.pairwise([0, *sorted(cuts), len(definitions)])):
        needed = wanted | {used.name for later in definitions[end:] for used in later.uses}
        Section(files, number, definitions[start:end], needed, models).write()


def _repeat(random, body):
    before, head, after = random.choice(
        [
            *[([], "for step in range(3):", [])] * 3,
            (["step = 0"], "while step < 3:", ["step += 1"]),
            ([], "for step in itertools.count():", ["if step == 2:", "    break"]),
            ([], "for step, _ in enumerate(np.zeros(3)):", []),
        ]
    )
    return [*before, head, *indented(body + after)]


def _texts(random, files):
    texts = {"lib/__init__.py": ""} if "lib.parts" in files.chunks else {}
    for number, (module, chunks) in enumerate(files.chunks.items()):
        body = "\n".join(line for chunk in chunks for line in chunk)
        alias, tensorflow = random.choice(IMPORTS)
        head = [f"import {m}" for m in ("collections", "itertools", "types") if f"{m}." in body]
        head += ["import numpy as np", tensorflow]
        head += dict.fromkeys(files.imports) if module == "main" else []
        head += [f"rng = np.random.RandomState({number})", SHOW if module == "main" else ""]
        text = "\n".join([*head, re.sub(r"\btf\.", f"{alias}.", body), ""])
        texts[f"{module.replace('.', '/')}.py"] = _lay_out(random, text)
    return texts


def _lay_out(random, text):
    """The same code with another author's habits."""

    def sometimes(pattern, replacement, text):
        if random.random() < 0.75:
            return text

        def replace(match):
            return match.expand(replacement) if random.random() < 0.4 else match[0]

        return re.sub(pattern, replace, text, flags=re.MULTILINE)

    simple = r"[\w.]+(?: = |\()[^\n#]*\)"
    text = sometimes(rf"^( *)({simple})\n\1({simple})$", r"\1\2; \3", text)
    text = sometimes(
        rf"^( *)((?:if|for|with) .*:)\n\1    ({simple})\n(?!\1 |\n)", r"\1\2 \3\n", text
    )
    text = sometimes(rf"^( *)({simple})$", r"\1\2  # größe {0} $x", text)
    text = sometimes(rf"^( *)({simple})$", r"\1# A note.\n\1\2", text)
    unit = random.choice(["    ", "    ", "  ", "\t"])
    text = re.sub(
        r"^(?:    )+", lambda match: unit * (len(match[0]) // 4), text, flags=re.MULTILINE
    )
    return text.replace("\n", "\r\n") if random.random() < 0.1 else text
