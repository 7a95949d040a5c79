"""Random TF1 programs whose graph code and setup share plain Python state, and both change it."""

import random

from fuzz.modes import indented

HEAD = """\
import argparse
import collections
import types

import numpy as np
import tensorflow as tf

np.random.seed(1)
data = np.array([[1.0, 2.0], [3.0, 4.0]]) / 4
w = tf.Variable([1.0, 2.0])


class Box:
    def __init__(self, value):
        self.value = value


"""
# The lines that make a place, and the place. `#` differs between places, and `V` is a first value.
PLACES = [
    ("g# = V", "g#"),
    ("box# = Box(V)", "box#.value"),
    ("class Shared#:\n    value = V", "Shared#.value"),
    ("class Default#:\n    value = V\nown# = Default#()", "own#.value"),
    ("table# = {'a': V, 'b': 0}", "table#['a']"),
    ("nested# = {'a': {'b': V}}", "nested#['a']['b']"),
    ("ordered# = collections.OrderedDict(a=V)", "ordered#['a']"),
    ("cell# = [V]", "cell#[0]"),
    ("space# = types.SimpleNamespace(value=V)", "space#.value"),
    ("args# = argparse.ArgumentParser().parse_args([])\nargs#.value = V", "args#.value"),
    ("def function#():\n    pass\nfunction#.value = V", "function#.value"),
    ("boxes# = [Box(V), Box(V)]", "boxes#[1].value"),
    ("outer# = Box(Box(V))", "outer#.value.value"),
]
# A first value, how to get a number from it, and what changes it. `P` is the place, `C` a number.
CONTENTS = [
    ("C", ["P"], ["P += C", "P = C", "P *= C", "P = P + C", "P = np.random.rand()"]),
    ("1", ["P", "(P % 2 + 1)"], ["P += 1", "P = 2"]),
    ("False", ["(0.5 if P else 1.5)"], ["P = True", "P = not P"]),
    ("'a'", ["len(P)"], ["P += 'b'", "P = 'cc'"]),
    (
        "[C, C]",
        ["sum(P)", "len(P)", "P[-1]"],
        ["P.append(C)", "P.reverse()", "P[0] = C", "P += [C]", "P = [C]", "P[-1] *= C"],
    ),
    ("{'k': C}", ["P['k']", "sum(P.values())"], ["P['k'] += C", "P.update(j=C)", "P = {'k': C}"]),
    (
        "np.ones(2)",
        ["float(P.sum())", "float(P[0])"],
        ["P *= C", "P[0] = C", "P = np.full(2, C)", "P.fill(C)", "P = P + C"],
    ),
    ("Box(C)", ["P.value"], ["P.value += C", "P = Box(C)", "P.value = C"]),
]


class Plan:
    def __init__(self, rng):
        self.rng, self.lines, self.states, self.functions = rng, [], [], []
        for number in range(rng.randint(1, 2)):
            making, place = (text.replace("#", str(number)) for text in rng.choice(PLACES))
            first, reads, changes = rng.choice(CONTENTS)
            self.lines += self.with_numbers(making.replace("V", first)).splitlines()
            self.states.append((place, reads, changes))
        names = [place for place, _, _ in self.states if place.isidentifier()]
        self.declaration = [f"global {name}" for name in names]

    def with_numbers(self, text):
        first, *others = text.split("C")
        return first + "".join(f"{self.rng.randint(3, 14) / 10}{part}" for part in others)

    def read(self):
        place, reads, _ = self.rng.choice(self.states)
        return self.rng.choice(reads).replace("P", place)

    def change(self):
        place, _, changes = self.rng.choice(self.states)
        return self.with_numbers(self.rng.choice(changes)).replace("P", place)

    def plain(self, most):
        """Lines without tensors."""
        kinds = [self.change, self.change, lambda: f"print(1.0 * {self.read()})", self.plain_call]
        return [self.rng.choice(kinds)() for _ in range(self.rng.randint(0, most))]

    def plain_call(self):
        name = f"touch{len(self.lines)}"
        self.lines += [f"def {name}():", *indented([*self.declaration, self.change()])]
        return f"{name}()"

    def use(self, given):
        """An expression that computes from the tensor `given` and from the state."""
        if self.functions and self.rng.random() < 0.7:
            return f"{self.rng.choice(self.functions)}({given})"
        return f"tf.tanh({given} * w) * {self.read()}"

    def add_function(self):
        rng, name = self.rng, f"layer{len(self.functions)}"
        body = [*self.plain(1), f"h = {self.use('h')}", *self.plain(1)]
        if rng.random() < 0.2:
            body = [rng.choice(["for _ in range(2):", f"if {self.read()} > 0.9:"]), *indented(body)]
        body = [*self.declaration, *body, "return h + 0.1"]
        if rng.random() < 0.7:
            self.lines += [f"def {name}(h):", *indented(body)]
        else:
            method = ["def __call__(self, h):", *indented(body)]
            self.lines += [
                f"class {name.title()}:",
                *indented(method),
                f"{name} = {name.title()}()",
            ]
        self.functions.append(name)

    def building(self):
        return [
            "@x = tf.placeholder(tf.float32, [None, 2])",
            f"@a = {self.use('@x')}",
            *self.plain(2),
            f"@b = {self.use(self.rng.choice(['@x', '@a']))}",
            *self.plain(1),
            "@loss = tf.reduce_mean(@a * @b * w)",
            "@step = tf.train.GradientDescentOptimizer(0.01).minimize(@loss)",
        ]

    def running(self):
        runs = [f"print(sess.run(@{name}, {{@x: data}}))" for name in ("a", "b", "loss")]
        runs = self.rng.sample([*runs, "sess.run(@step, {@x: data})"], self.rng.randint(2, 4))
        lines = [line for run in runs for line in (*self.plain(1), run)]
        if self.rng.random() < 0.5:
            lines = ["for turn in range(2):", *indented(lines)]
        start = ["sess = tf.Session()", "sess.run(tf.global_variables_initializer())"]
        return [*start, *lines, f"print(1.0 * {self.read()})"]


def program(seed):
    rng = random.Random(seed)
    plan = Plan(rng)
    for _ in range(rng.randint(1, 3)):
        plan.add_function()
    building, running, housing = plan.building(), plan.running(), rng.randrange(3)
    if housing == 0:
        lines = [*building, *running]
    elif housing == 1:
        lines = ["def main():", *indented([*plan.declaration, *building, *running]), "main()"]
    else:
        building = [line.replace("@", "self.") for line in (*plan.declaration, *building)]
        lines = ["class Model:", *indented(["def __init__(self):", *indented(building)])]
        lines += ["model = Model()", *(line.replace("@", "model.") for line in running)]
    return {"main.py": HEAD + "\n".join([*plan.lines, *lines]).replace("@", "") + "\n"}
