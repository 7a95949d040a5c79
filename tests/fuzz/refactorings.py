"""The suite's own TF1 programs, each after a few random refactorings.

A refactoring need not keep the meaning, since the result is compared with its own run on TF1.
Some results do not run at all, and count as invalid.
"""

import ast
import random
from pathlib import Path

import idioms

FAMILIES = sorted((Path(__file__).parents[1] / "families/programs").glob("*.py"))
DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
HOLDERS = {
    "{}": "{holder}[{name!r}]",
    "Bag()": "{holder}.{name}",
    "[None] * 9": "{holder}[{index}]",
}
BLOCKS = [
    "if len(sys.argv) < 9:\n BODY",
    "if len(sys.argv) < 9:\n BODY\nelse:\n BODY",
    "if len(sys.argv) > 9:\n print('unused')\nelse:\n BODY",
    "with tf.name_scope('part'):\n BODY",
    "with tf.device('/cpu:0'):\n BODY",
    "try:\n BODY\nfinally:\n print('done')",
    "for _ in range(1):\n BODY",
    "for _ in range(len(sys.argv[:1])):\n BODY",
]


def parsed(text):
    return ast.parse(text).body


def expression(text):
    return parsed(text)[0].value


def names(nodes, kind):
    found = (n for node in nodes for n in ast.walk(node) if isinstance(n, ast.Name))
    return list(dict.fromkeys(name.id for name in found if isinstance(name.ctx, kind)))


def assigned(statements):
    """The names that statements bind in their own scope."""
    found = (n for statement in statements for n in own(statement) if isinstance(n, ast.Name))
    return list(dict.fromkeys(name.id for name in found if isinstance(name.ctx, ast.Store)))


def own(node):
    yield node
    if not isinstance(node, SCOPES + DEFINITIONS):
        for child in ast.iter_child_nodes(node):
            yield from own(child)


def replace(statements, new):
    """Put `new[node]` in the place of each node that has an entry."""

    class Replacer(ast.NodeTransformer):
        def visit(self, node):
            return new.pop(node) if node in new else self.generic_visit(node)

    for statement in statements:
        Replacer().visit(statement)


def is_run(node):
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "run" and node.args


class Refactoring:
    def __init__(self, text, rng):
        self.rng, self.count, self.library = rng, 0, []
        statements = parsed(text)
        self.head = [s for s in statements if isinstance(s, ast.Import | ast.ImportFrom)]
        self.body = [s for s in statements if s not in self.head]
        self.head += parsed("import sys")

    def fresh(self, name):
        self.count += 1
        return f"{name}{self.count}"

    def span(self, longest=5):
        """Some neighbouring statements, as a slice."""
        first = self.rng.choice(
            [i for i, s in enumerate(self.body) if not isinstance(s, DEFINITIONS)]
        )
        rest = self.body[first : first + self.rng.randint(1, longest)]
        ends = (i for i, s in enumerate(rest) if isinstance(s, DEFINITIONS))
        return slice(first, first + next(ends, len(rest)))

    def pick(self, accept):
        """An expression of a simple statement at any depth, its block and its index there."""
        blocks = [self.body] + [
            block
            for statement in self.body
            for node in ast.walk(statement)
            for block in (getattr(node, "body", None), getattr(node, "orelse", None))
            if isinstance(block, list) and not isinstance(node, ast.ClassDef)
        ]
        return self.rng.choice(
            [
                (node, block, index)
                for block in blocks
                for index, statement in enumerate(block)
                if isinstance(statement, ast.Assign | ast.Expr | ast.AugAssign | ast.Return)
                for node in own(statement)
                if accept(node) and not isinstance(getattr(node, "ctx", None), ast.Store)
            ]
        )

    def uses(self, name, statements):
        return [
            node
            for statement in statements
            for node in ast.walk(statement)
            if isinstance(node, ast.Name) and node.id == name
            if not any(getattr(part, "arg", "") == name for part in ast.walk(statement))
        ]

    def name_a_part(self):
        kinds = (ast.Call, ast.BinOp, ast.Dict, ast.List, ast.Subscript)
        node, block, index = self.pick(lambda node: isinstance(node, kinds))
        name = self.fresh("part")
        replace([block[index]], {node: expression(name)})
        block[index:index] = parsed(f"{name} = {ast.unparse(node)}")

    def inline_a_name(self):
        simple = [s for s in self.body if isinstance(s, ast.Assign) and len(assigned([s])) == 1]
        once = [s for s in simple if len(self.uses(assigned([s])[0], self.body)) == 2]
        statement = self.rng.choice([s for s in once if isinstance(s.targets[0], ast.Name)])
        self.body.remove(statement)
        uses = self.uses(statement.targets[0].id, self.body)
        replace(self.body, dict.fromkeys(uses, statement.value))

    def _holder(self, position):
        start, item = self.rng.choice(list(HOLDERS.items()))
        holder = self.fresh("kept")
        self.body[position:position] = parsed(f"{holder} = {start}")
        self.head += parsed("class Bag:\n pass") if start == "Bag()" else []
        return lambda name, index: item.format(holder=holder, name=name, index=index)

    def keep_in_a_holder(self):
        """Some names become items, or attributes of a plain object."""
        known = assigned(self.body)
        chosen = self.rng.sample(known, min(len(known), self.rng.randint(1, 6)))
        uses = [self.uses(name, self.body) for name in chosen]
        item = self._holder(0)
        for index, (name, nodes) in enumerate(zip(chosen, uses, strict=True)):
            replace(self.body, {node: expression(item(name, index)) for node in nodes})

    def add_aliases(self):
        span = self.span(3)
        chosen = assigned(self.body[span])[:9]
        is_plain = self.rng.random() < 0.25
        later = self.body[span.stop :]
        item = (lambda name, _: f"other_{name}") if is_plain else self._holder(span.start)
        for index, name in enumerate(chosen):
            uses = [n for n in self.uses(name, later) if isinstance(n.ctx, ast.Load)]
            some = [node for node in uses if self.rng.random() < 0.7]
            replace(later, {node: expression(item(name, index)) for node in some})
            end = len(self.body) - len(later)
            self.body[end:end] = parsed(f"{item(name, index)} = {name}")

    def _function(self, statements, before, result):
        """Defines a function, in the library if it can, and returns its call."""
        name, known = self.fresh("helper"), assigned(before)
        read = [n for n in names(statements, ast.Load | ast.Store) if n in known]
        is_closed = self.rng.random() < 0.6
        given = ", ".join(read if is_closed else [n for n in read if n in assigned(statements)])
        definition = parsed(f"def {name}({given}):\n return {result}")[0]
        definition.body[:0] = statements
        defined = {s.name for s in (*self.head, *self.body) if hasattr(s, "name")}
        is_apart = is_closed and defined.isdisjoint(names([definition], ast.Load))
        if is_apart and self.rng.random() < 0.5:
            self.library.append(definition)
            return [], f"library.{name}({given})"
        return [definition], f"{name}({given})"

    def extract_a_function(self):
        span = self.span()
        others = self.body[: span.start] + self.body[span.stop :]
        results = ", ".join(n for n in assigned(self.body[span]) if n in names(others, ast.Load))
        definition, call = self._function(self.body[span], self.body[: span.start], results)
        self.body[span] = definition + parsed(f"{results} = {call}" if results else call)

    def extract_a_class(self):
        span, name, model = self.span(8), self.fresh("Model"), self.fresh("model")
        statements, later = self.body[span], self.body[span.stop :]
        for kept in (n for n in assigned(statements) if n not in assigned(self.body[: span.start])):
            for owner, block in (("self", statements), (model, later)):
                replace(block, {n: expression(f"{owner}.{kept}") for n in self.uses(kept, block)})
        definition = parsed(f"class {name}:\n def __init__(self):\n  pass")[0]
        cut = self.rng.choice([len(statements), self.rng.randrange(len(statements))])
        definition.body[0].body = statements[:cut] or parsed("pass")
        calls = parsed(f"{model} = {name}()")
        if statements[cut:]:
            definition.body += parsed("def finish(self):\n pass")
            definition.body[-1].body = statements[cut:]
            calls += parsed(f"{model}.finish()")
        self.body[span] = [definition, *calls]

    def run_in_a_helper(self):
        """The fetches, and perhaps the feed's keys, reach the run as arguments."""
        node, block, index = self.pick(is_run)
        feeds = [n for n in ast.walk(node) if isinstance(n, ast.Dict) and n is not node.args[0]]
        parts = [node.func.value, node.args[0], *(k for feed in feeds[:1] for k in feed.keys if k)]
        parts += [value for feed in feeds[:1] for value in feed.values]
        if not feeds or self.rng.random() < 0.3:
            parts = [node.func.value, *node.args, *(keyword.value for keyword in node.keywords)]
        name, given = self.fresh("execute"), [f"given{i}" for i in range(len(parts))]
        call = expression(f"library.{name}({', '.join(map(ast.unparse, parts))})")
        replace([block[index]], {node: call})
        replace([node], dict(zip(parts, map(expression, given), strict=True)))
        self.library += parsed(f"def {name}({', '.join(given)}):\n return {ast.unparse(node)}")

    def compute_in_a_lambda(self):
        node, block, index = self.pick(lambda node: isinstance(node, ast.Call | ast.BinOp))
        name = self.fresh("make")
        replace([block[index]], {node: expression(f"{name}()")})
        block[index:index] = parsed(f"{name} = lambda: {ast.unparse(node)}")

    def put_in_a_block(self):
        span, block = self.span(), parsed(self.rng.choice(BLOCKS))[0]
        for part in (block.body, getattr(block, "orelse", [])):
            if [ast.unparse(statement) for statement in part] == ["BODY"]:
                part[:] = parsed(ast.unparse(self.body[span]))
        self.body[span] = [block]

    def run_again(self):
        _, block, index = self.pick(is_run)
        loop = parsed(f"for _ in range({self.rng.choice(['2', 'len(sys.argv[:1]) + 1'])}): pass")[0]
        loop.body, block[index] = [block[index]], loop

    def add_a_variable(self):
        """Graph code that makes a variable needs a first trace."""
        node, block, index = self.pick(
            lambda node: isinstance(node, ast.BinOp) and "x" in names([node], ast.Load)
        )
        if "random_" in ast.unparse(self.body):  # Its draws cancel out as it stands.
            return
        scaled = expression(f"({ast.unparse(node)}) * tf.Variable(0.5)")
        replace([block[index]], {node: scaled})

    def put_in_main(self):
        main = parsed("def main():\n pass\nif __name__ == '__main__':\n main()")
        main[0].body, self.body = self.body, main

    def files(self):
        main = [*self.head, *(parsed("import library") if self.library else []), *self.body]
        imports = [statement for statement in self.head if not hasattr(statement, "name")]
        library = {"library.py": ast.unparse(imports + self.library) + "\n"} if self.library else {}
        return {"main.py": ast.unparse(main) + "\n"} | library


STEPS = [
    Refactoring.name_a_part,
    Refactoring.inline_a_name,
    Refactoring.keep_in_a_holder,
    Refactoring.add_aliases,
    Refactoring.extract_a_function,
    Refactoring.extract_a_class,
    Refactoring.run_in_a_helper,
    Refactoring.compute_in_a_lambda,
    Refactoring.put_in_a_block,
    Refactoring.run_again,
    Refactoring.add_a_variable,
]


def refactored(text, seed):
    rng = random.Random(seed)
    refactoring = Refactoring(text, rng)
    steps = rng.choices(STEPS, k=rng.randint(2, 5))
    for step in steps + [Refactoring.put_in_main] * (rng.random() < 0.2):
        code = ast.unparse(refactoring.body)
        try:
            step(refactoring)
            refactoring.body = parsed(ast.unparse(refactoring.body))
        except (IndexError, SyntaxError):  # The step does not apply to this program.
            refactoring.body = parsed(code)
    return refactoring.files()


def program(seed):
    texts = [*idioms.SUPPORTED.values(), *(path.read_text() for path in FAMILIES)]
    return refactored(random.Random(f"base {seed}").choice(texts), seed)
