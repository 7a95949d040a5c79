"""Arrays of one element, used as numbers."""

import ast
import re
from collections.abc import Iterator

from tf2migrate.rule import Editor, Example, Node, Program, Role, Rule, Value, View, options

rule = Rule(
    "one-element-array",
    "numpy no longer takes an array of one element for a number. `.item()` gives the number.",
    """
    `float(w)`, `int(w)` and `"%f" % w` now fail for an array of shape `[1]`. The rewrite is made
    where the value was fetched from a variable made with such a shape, or from an op that keeps an
    axis, such as `argmax(x, 1)` or `matmul`; where numpy reduced along an axis or drew one number;
    and after arithmetic on these. On a scalar it changes nothing.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            w = tf.Variable(tf.ones([1]))
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print("w = %.2f" % sess.run(w))
            """,
            """
            import tensorflow as tf

            w = tf.Variable(tf.ones([1]))
            print("w = %.2f" % w.numpy().item())
            """,
        )
    ],
)

_FORMAT = re.compile(r"%[-+ #0]*\d*(?:\.\d+)?([a-zA-Z%])")
_ELEMENT_WISE = re.compile(r"abs|(np|numpy)\.(abs|absolute|exp|log|sqrt|square)")
_NUMPY = re.compile(r"(np|numpy)\.(random\.(?P<draw>\w+)|argmax|argmin|max|min|sum|mean)")
_REDUCTIONS = ("reduce_", "argmax", "argmin")


def _used_as_numbers(node: ast.AST) -> Iterator[ast.expr]:
    match node:
        case ast.Call(ast.Name("float" | "int"), [value], []):
            yield value
        case ast.BinOp(ast.Constant(str(text)), ast.Mod(), right):
            kinds = [kind for kind in _FORMAT.findall(text) if kind != "%"]
            values = right.elts if isinstance(right, ast.Tuple) else [right]
            if len(kinds) == len(values):
                yield from (v for v, kind in zip(values, kinds, strict=True) if kind in "dieEfFgG")


def _operands(node: ast.expr) -> list[ast.expr]:
    """The parts whose shape an element-wise expression takes on."""
    match node:
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Pow(), right):
            return [*_operands(left), *_operands(right)]
        case ast.UnaryOp(ast.USub(), operand):
            return _operands(operand)
        case ast.Call(function, [operand], []) if _ELEMENT_WISE.fullmatch(ast.unparse(function)):
            return _operands(operand)
    return [node]


def _keeps_axis(node: ast.expr) -> bool:
    """Whether numpy makes an array here that may well have one element."""
    if not isinstance(node, ast.Call) or not (name := _NUMPY.fullmatch(ast.unparse(node.func))):
        return False
    given = {keyword.arg: ast.unparse(keyword.value) for keyword in node.keywords}
    if not name["draw"]:
        return len(node.args) > 1 or "axis" in given
    only = ast.unparse(node.args[0]) if name["draw"] in ("rand", "randn") and node.args else ""
    return given.get("size", only) in ("1", "[1]", "(1,)")


def _has_axis(node: Value, depth: int = 4) -> bool:
    if not isinstance(node, Node) or not depth:
        return False
    call = node.call
    if node.role is Role.VARIABLE and call:
        return bool(re.search(r"[\[(][^\[\](),]*\d\.?(, 1)*[\],]", ast.unparse(call.site.node)))
    if not call:  # An operator works element by element.
        return node.symbol != "piece" and any(_has_axis(part, depth - 1) for part in node.inputs)
    if any(word in node.symbol for word in _REDUCTIONS):
        return bool(call["axis"] or call["reduction_indices"])
    return node.symbol.endswith(("matmul", "dense", "fully_connected"))


def _take_items(editor: Editor, parent: ast.AST, arrays: set[ast.AST]) -> None:
    """Edit the parent, since a run among its operands is yet to be rewritten."""

    def text(view: View) -> str:
        parts = [part for part in ast.iter_child_nodes(parent) if isinstance(part, ast.expr)]
        texts = [editor.render(part, view) + ".item()" * (part in arrays) for part in parts]
        if isinstance(parent, ast.Tuple):
            return f"({', '.join(texts)}{',' * (len(texts) == 1)})"
        form = "{}({})" if isinstance(parent, ast.Call) else "{} % {}"
        return form.format(editor.standalone(parts[0], texts[0]), texts[1])

    editor.replace(parent, text)


@rule.check
def take_items(program: Program) -> None:
    trace = program.trace
    if not program.builds_graph:
        return
    fetched: dict[ast.AST, Value] = {}
    for run in trace.runs:
        fetched[run.site.node] = run.fetches
        statement = run.site.action.statement
        if isinstance(statement, ast.Assign) and run.site.node in _operands(statement.value):
            target = statement.targets[0]
            fetched[target] = run.fetches
            if isinstance(target, ast.Tuple) and hasattr(run.fetches, "content"):
                items = getattr(run.fetches.content(run.site.time), "known", ())
                fetched.update(zip(target.elts, items, strict=False))
    arrays = {node for node, value in fetched.items() if all(map(_has_axis, options(value)))}
    for statement in dict.fromkeys(action.statement for action in trace.actions):
        if isinstance(statement, ast.Assign) and any(map(_keeps_axis, _operands(statement.value))):
            arrays.update(statement.targets)
    sites = {run.site.node: run.site for run in trace.runs if run.site.node in arrays}
    others: set[ast.AST] = set()
    for read in trace.reads if arrays else ():
        if all(origin.target in arrays for origin in read.write.origins()):
            sites[read.site.node] = read.site
            statement = read.site.action.statement
            if isinstance(statement, ast.Assign) and read.site.node in _operands(statement.value):
                arrays.update(statement.targets)
        else:
            others.add(read.site.node)
    marked: dict[ast.AST, set[ast.AST]] = {}
    for node, site in sites.items():
        editor = program.editor(site.frame)
        parent = editor.parents.get(node)
        user = editor.parents[parent] if isinstance(parent, ast.Tuple) else parent
        if parent and user and node not in others and node in set(_used_as_numbers(user)):
            marked.setdefault(parent, set()).add(node)
            _take_items(editor, parent, marked[parent])
            program.report(site.frame, node, rule.message)
