"""Spells stretches of a graph as flat code, functions, closures, classes or modules."""

from dataclasses import dataclass, field
from string import Template


def indented(lines):
    return [f"    {line}" if line else line for line in lines]


def spell(definitions, names):
    return [line for d in definitions for line in Template(d.text).substitute(names).split("\n")]


@dataclass
class Model:
    """One instance of the graph: how main.py reaches each definition, and the objects it has."""

    suffix: str
    address: dict = field(default_factory=dict)
    objects: list = field(default_factory=list)  # Name, lines of its class, names it holds.


class Files:
    """Each file is a list of chunks of lines, so that a class can still gain methods later."""

    def __init__(self, random):
        self.random = random
        self.chunks = {"main": []}
        self.imports = []

    def main(self, *lines):
        self.chunks["main"].append(list(lines))

    def define(self, name, lines, in_main=False):
        """Put a function or class in some file. Returns how main.py calls it."""
        module = "main" if in_main else self.random.choice(["main", "main", "nets", "lib.parts"])
        self.chunks.setdefault(module, []).extend([[""], lines, [""]])
        if module == "main":
            return name
        line, address = self.random.choice(
            [
                (f"import {module}", f"{module}.{name}"),
                (f"from {module} import {name}", name),
                (f"from {module} import {name} as my_{name}", f"my_{name}"),
            ]
        )
        self.imports.append(line)
        return address


class Section:
    """Consecutive definitions. `exports` are the names that later code needs."""

    def __init__(self, files, number, definitions, wanted, models):
        self.files, self.random, self.number = files, files.random, number
        self.definitions, self.models = definitions, models
        self.own = [d.name for d in definitions]
        used = dict.fromkeys(u.name for d in definitions for u in d.uses)
        self.inputs = [name for name in used if name not in self.own]
        self.exports = [name for name in self.own if name in wanted] or self.own[-1:]

    def write(self):
        ways = [self.function, self.function, self.in_class, self.in_class]
        if len(self.models) == 1:
            ways += [self.flat, self.flat, self.flat, self.in_dict]
            ways += [] if self.inputs else [self.in_module]
        self.random.choice(ways)()

    def local_names(self):
        """A matrix may take over the name of one that nothing needs any more."""
        names = {name: name for name in self.own}
        for at, new in enumerate(self.definitions):
            later = {u.name for d in self.definitions[at + 1 :] for u in d.uses}
            for old in new.uses:
                is_free = old.name in self.own and old.name not in later | {*self.exports}
                if is_free and old.kind == new.kind == "matrix" and self.random.random() < 0.6:
                    names[new.name] = names[old.name]
        return names

    def flat(self):
        (model,) = self.models
        model.address |= self.local_names()
        self.files.main(*spell(self.definitions, model.address))

    def in_dict(self):
        (model,) = self.models
        model.address |= {name: f"net{self.number}['{name}']" for name in self.own}
        self.files.main(f"net{self.number} = {{}}", *spell(self.definitions, model.address))

    def in_module(self):
        (model,) = self.models
        module, names = f"graph{self.number}", self.local_names()
        self.files.chunks[module] = [spell(self.definitions, names)]
        prefix = self.random.choice(["", f"{module}."])
        listed = self.random.choice(["*", ", ".join(names[name] for name in self.exports)])
        self.files.imports.append(
            f"import {module}" if prefix else f"from {module} import {listed}"
        )
        model.address |= {name: prefix + names[name] for name in self.exports}

    def _instantiate(self, model, *lines):
        if len(self.models) > 1:
            lines = [f"with tf.variable_scope('m{self.number}{model.suffix}'):", *indented(lines)]
        self.files.main(*lines)

    def _arguments(self, model):
        by_keyword = self.random.random() < 0.3
        return ", ".join(f"{n}=" * by_keyword + model.address[n] for n in self.inputs)

    def function(self):
        name, names = f"build{self.number}", self.local_names()
        uses_globals = len(self.models) == 1 and self.random.random() < 0.25
        outer = self.models[0].address if uses_globals else {n: n for n in self.inputs}
        values = [names[export] for export in self.exports]
        pairs = list(zip(self.exports, values, strict=True))
        keywords = ", ".join(f"{key}={value}" for key, value in pairs)
        record = f"collections.namedtuple('Parts', {self.exports})"
        result, member = self.random.choice(
            [
                (", ".join(values), None),
                (", ".join(values), None),
                (f"[{', '.join(values)}]", "[{index}]"),
                (f"dict({keywords})", "['{name}']"),
                ("{" + ", ".join(f"'{key}': {value}" for key, value in pairs) + "}", "['{name}']"),
                (f"{record}({keywords})", ".{name}"),
                (f"types.SimpleNamespace({keywords})", ".{name}"),
            ]
        )
        body = [*spell(self.definitions, outer | names), f"return {result}"]
        ending = ""
        if self.random.random() < 0.2:
            body, ending = ["def inner():", *indented(body), "return inner"], "()"
        head = f"def {name}({'' if uses_globals else ', '.join(self.inputs)}):"
        callee = self.files.define(name, [head, *indented(body)], in_main=uses_globals)
        for model in self.models:
            call = f"{callee}({'' if uses_globals else self._arguments(model)}){ending}"
            holder = f"parts{self.number}{model.suffix}"
            for index, export in enumerate(self.exports):
                inside = member and holder + member.format(index=index, name=export)
                model.address[export] = inside or export + model.suffix
            unpacked = ", ".join(model.address[export] for export in self.exports)
            self._instantiate(model, f"{holder if member else unpacked} = {call}")

    def in_class(self):
        name = f"Net{self.number}"
        cut = self.random.randint(0, len(self.definitions))
        first, second = self.definitions[:cut], self.definitions[cut:]
        shared = {*self.exports, *self.inputs} | {u.name for d in second for u in d.uses}
        names = {
            n: f"self.{n}" if n in shared or self.random.random() < 0.5 else n
            for n in self.inputs + self.own
        }
        parameters = ", ".join(["self", *self.inputs])
        start = [f"self.{n} = {n}" for n in self.inputs] + spell(first, names) or ["pass"]
        rest = spell(second, names) or ["pass"]
        way = self.random.choice(["plain", "method", "outside", "super", "hook", "lazy"])

        def method(head, body):
            return indented([f"def {head}:", *indented(body), ""])

        def init(body):
            return method(f"__init__({parameters})", body)

        base, lines = [f"class Base{self.number}(object):"], [f"class {name}:"]
        if way == "plain":
            lines += init(start + rest)
        elif way == "lazy":
            lines += init(start + [f"self._{d.name} = None" for d in second] + self._touch(second))
            for definition in second:
                cache = f"self._{definition.name}"
                lazy = names | {d.name: f"self.{d.name}" for d in second} | {definition.name: cache}
                body = [f"if {cache} is None:", *indented(spell([definition], lazy))]
                lines += ["    @property"]
                lines += method(f"{definition.name}(self)", [*body, f"return {cache}"])
        elif way in ("method", "outside"):
            lines += init(start + ["self.build()"] * (way == "method"))
            lines += method("build(self)", rest)
        elif way == "super":
            call = f"super({name}, self).__init__({', '.join(self.inputs)})"
            lines = [*base, *init(start), f"class {name}(Base{self.number}):", *init([call, *rest])]
        else:
            base += init([*start, "self.build()"])
            base += method("build(self)", ["raise NotImplementedError"])
            lines = [*base, f"class {name}(Base{self.number}):", *method("build(self)", rest)]
        callee = self.files.define(name, lines)
        for model in self.models:
            holder = f"net{self.number}{model.suffix}"
            made = [f"{holder} = {callee}({self._arguments(model)})"]
            self._instantiate(model, *made, *[f"{holder}.build()"] * (way == "outside"))
            model.address |= {export: f"{holder}.{export}" for export in self.exports}
            model.objects.append((holder, lines, {*self.exports, *self.inputs}))

    @staticmethod
    def _touch(definitions):
        return [f"self.{definition.name}" for definition in definitions]
