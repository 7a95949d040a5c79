"""Random runs of a graph: what each fetches and feeds, and how that is spelt."""

from dataclasses import dataclass

from fuzz.graphs import PLACEHOLDERS, WEIGHTS
from fuzz.housing import indented

FED_VALUES = {
    "data": ["rng.randn(size, 3)", "rng.rand(size, 3).tolist()", "rng.randint(0, 2, (size, 3))"],
    "matrix": ["rng.randn(size, 3)"],
    "ids": ["rng.randint(0, 3, size)"],
    "flag": ["step % 2 == 0", "True", "False"],
    "fed_scalar": ["0.1 / (step + 1)", "0.05"],
    "default": ["0.1 / (step + 1)"],
}
VARIABLES = (*WEIGHTS, "state", "counter")


@dataclass
class Run:
    fetches: list
    feeds: list

    def names(self):
        return list(dict.fromkeys(d.name for d in self.fetches + self.feeds))


def plan_run(random, graph, first):
    fetches = [first]
    others = graph.of("matrix", "loss", "loss", "figure", "update", "train", *VARIABLES)
    for other in random.sample(others, min(len(others), random.choice([0, 1, 2, 3]))):
        if other not in fetches and not any(other.races_with(fetch) for fetch in fetches):
            fetches.append(other)
    random.shuffle(fetches)
    needed = [d for fetch in fetches for d in fetch.ancestors()]
    # An alias is the same tensor as its source, so only the result of an op is fed.
    inner = [d for d in needed if d.kind == "matrix" and d.text.startswith(f"${d.name} = tf.")]
    can_cut = inner and all(fetch.kind in ("matrix", "loss") for fetch in fetches)
    cut = [random.choice(inner)] if can_cut and random.random() < 0.2 else []
    needed = [d for fetch in fetches for d in fetch.ancestors(cut)]
    spare = random.random() < 0.2
    feeds = [
        d
        for d in graph.of(*PLACEHOLDERS)
        if (spare or d in needed) and (d.kind != "default" or random.random() < 0.5)
    ]
    return Run(fetches, feeds + cut)


class RunWriter:
    def __init__(self, files, has_default_session):
        self.files, self.random = files, files.random
        self.has_default_session = has_default_session
        self.count = 0

    def write(self, run, model):
        """The lines for main.py, where `sess`, `step` and `size` are defined."""
        self.count += 1
        values = [self.random.choice(FED_VALUES[feed.kind]) for feed in run.feeds]
        way = self.random.choice(["inline"] * 4 + ["function", "globals", "method", "method"])
        if way == "inline" or (way == "method" and not model.objects):
            lines, results = self._statements(run, model.address, values)
            return [*lines, f"show('run{self.count}', {', '.join(results)})"]
        holder, class_lines, held = self.random.choice(model.objects or [(None, None, ())])
        if way == "globals":
            known = model.address
        else:
            known = {name: f"self.{name}" for name in held if way == "method"}
        passed = [name for name in run.names() if name not in known]
        data = [f"value{index}" for index in range(len(values))]
        lines, results = self._statements(run, {name: name for name in passed} | known, data)
        name = f"run{self.count}"
        parameters = ["self"] * (way == "method") + ["sess", "step", *passed, *data]
        body = [*lines, f"return [{', '.join(results)}]"]
        function = [f"def {name}({', '.join(parameters)}):", *indented(body)]
        if way == "method":
            class_lines += indented([*function, ""])
            callee = f"{holder}.{name}"
        else:
            callee = self.files.define(name, function, in_main=way == "globals")
        arguments = ["sess", "step", *(model.address[name] for name in passed), *values]
        return [f"show('{name}', *{callee}({', '.join(arguments)}))"]

    def _feed(self, keys, values):
        """Lines that prepare the feed, and the expression for it."""
        pairs = [f"{key}: {value}" for key, value in zip(keys, values, strict=True)]
        literal = "{" + ", ".join(pairs) + "}"
        if not keys:
            return [], None
        name = self.random.choice(["feed", f"feed{self.count}"])
        start = f"{name} = {{{', '.join(pairs[:-1])}}}"
        zipped = f"zip([{', '.join(keys)}], [{', '.join(values)}])"
        return self.random.choice(
            [
                *[([], literal)] * 5,
                ([], "{\n    " + ",  # fed\n    ".join(pairs) + ",\n}"),
                ([f"{name} = {literal}"], name),
                ([start, f"{name}[{keys[-1]}] = {values[-1]}"], name),
                ([start, f"{name}.update({{{pairs[-1]}}})"], name),
                ([start], f"{{**{name}, {pairs[-1]}}}"),
                ([], f"dict({zipped})"),
                ([], f"{{key: value for key, value in {zipped}}}"),
                (
                    [
                        f"{name} = dict()",
                        f"for key, value in {zipped}:",
                        f"    {name}[key] = value",
                    ],
                    name,
                ),
            ]
        )

    def _statements(self, run, address, values):
        lines, feed = self._feed([address[d.name] for d in run.feeds], values)
        feed = feed and self.random.choice(["", "feed_dict="]) + feed
        fetches = [address[d.name] for d in run.fetches]
        results = [f"got{self.count}_{index}" for index in range(len(fetches))]
        listed, targets, got = ", ".join(fetches), ", ".join(results), f"got{self.count}"

        def call(what):
            return f"sess.run({what}, {feed})" if feed else f"sess.run({what})"

        keyed = ", ".join(f"'k{index}': {fetch}" for index, fetch in enumerate(fetches))
        ways = [
            ([f"{got} = {call(f'[{listed}]')}"], [f"*{got}"]),
            (
                [f"{got} = {call('{' + keyed + '}')}"],
                [f"{got}['k{i}']" for i in range(len(fetches))],
            ),
            ([f"wanted = [{listed}]", f"{got} = {call('wanted')}"], [f"*{got}"]),
        ]
        if len(fetches) == 1:
            method = "run" if run.fetches[0].kind == "train" else "eval"
            session = [] if self.has_default_session else ["session=sess"]
            is_variable = run.fetches[0].kind in VARIABLES
            arguments = ", ".join([feed] * bool(feed and not is_variable) + session)
            ways += [([f"{got} = {call(listed)}"], [got]), ([], [call(listed)])] * 2
            ways += [([f"{got} = {listed}.{method}({arguments})"], [got])] * 2
            ways += [([call(listed)], ["None"])] * 2 * bool(run.fetches[0].writes)
        else:
            rest, others = ", ".join(fetches[1:]), ", ".join(results[1:])
            ways += [([f"{targets} = {call(f'[{listed}]')}"], results)] * 5
            ways += [
                ([f"{results[0]}, ({others},) = {call(f'({fetches[0]}, [{rest}])')}"], results),
                ([], [f"{call(f'[{listed}]')}[-1]"]),
                (
                    [
                        f"wanted = [{rest}]",
                        "if step % 2:",
                        f"    wanted.append({fetches[0]})",
                        f"{got} = {call('wanted')}",
                    ],
                    [f"*{got}"],
                ),
                ([f"{got} = {call(f'{fetches[0]} if step else {fetches[1]}')}"], [got]),
            ]
        statements, results = self.random.choice(ways)
        return "\n".join([*lines, *statements]).splitlines(), results

    def new_op(self, variable, model):
        """An op that is built where it is run."""
        name = model.address[variable.name]
        return [
            self.random.choice(
                [
                    f"sess.run({name}.assign({name} * 0.9))",
                    f"sess.run(tf.assign({name}, sess.run({name}) + 0.1 * step))",
                    f"show('norm', sess.run(tf.norm({name}) * (step + 1)))",
                    f"{name}.load(sess.run({name}) * 0.5, sess)",
                    f"sess.run({name}.initializer)",
                ]
            )
        ]
