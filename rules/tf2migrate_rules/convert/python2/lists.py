"""Python 2's `range`, `map`, `filter`, `zip` and dict methods, which gave lists."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from tf2migrate.rule import Editor, Example, Frame, Program, Rule, options
from tf2migrate_rules.convert.libraries.library_uses import Use, Uses, files_of
from tf2migrate_rules.convert.python2.evidence import ran_on_python2

rule = Rule(
    "python2-lists",
    "This gave a list in Python 2, and the program needs one.",
    """
    `list(...)` goes around a result that is indexed, added, shuffled, changed or given to numpy.
    Where another file shows that the program ran on Python 2, it also goes around each iterator
    that is kept or passed on, since that could be read only once.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            sizes = range(1, 3) + [5]
            total = tf.reduce_sum(sizes)
            with tf.Session() as sess:
                print(sess.run(total))
            """,
            """
            import tensorflow as tf

            sizes = list(range(1, 3)) + [5]
            total = tf.reduce_sum(sizes)
            print(total.numpy())
            """,
        )
    ],
)

_ITERATORS, _VIEWS = ("map", "filter", "zip"), ("keys", "values", "items")
_CHANGING = ("append", "extend", "insert", "pop", "remove", "reverse", "sort")
_READ_ONCE = re.compile(
    r"(.*\.)?(list|tuple|set|dict|OrderedDict|Counter|sorted|sum|min|max|any|all|enumerate|zip|map"
    r"|filter|reduce|iter|next|join|extend|update|apply_gradients)"
)


def _needs_list(editor: Editor, node: ast.expr, kind: str) -> bool:
    """Whether Python 3's `kind` of object fails here, or numpy takes it for a single item."""
    match editor.parents[node]:
        case ast.Subscript(value, index, context) if value is node:
            if kind == "range":
                return not isinstance(context, ast.Load)
            is_place = isinstance(index, ast.Slice) or ast.unparse(index).lstrip("-").isdigit()
            return kind != "table" or is_place
        case ast.BinOp(op=ast.Add() | ast.Mult()):
            return True
        case ast.AugAssign(target):
            return target is node
        case ast.Attribute(attr=name):
            return name in _CHANGING and kind != "table" or name == "index" and kind != "range"
        case ast.Call(callee, given) if node in given:
            name = ast.unparse(callee)
            is_array = bool(re.match(r"(np|numpy)\.|random\.choice", name)) and kind != "range"
            return name.endswith("shuffle") or is_array or (name == "len" and kind in _ITERATORS)
    return False


def _is_read_once(use: Use) -> bool:
    match outer := use.editor.parents[use.parent]:
        case ast.For(body=body) if use.name in _VIEWS:
            table = re.escape(ast.unparse(use.receiver))
            return not any(
                re.search(rf"del {table}\[|{table}\.pop\(", ast.unparse(s)) for s in body
            )
        case ast.Call(callee):
            name = ast.unparse(callee)
            is_of_python = name.partition(".")[0] not in ("tf", "np", "numpy")
            return bool(_READ_ONCE.fullmatch(name)) and (is_of_python or "gradients" in name)
        case ast.Assign([ast.Tuple() | ast.List()]):
            return True
        case ast.Compare(_, [ast.In() | ast.NotIn()]):
            return True
    return isinstance(outer, ast.For | ast.comprehension | ast.Starred)


def _is_of_dict(use: Use) -> bool:
    reads = use.uses.program.trace.reads_at([use.receiver])
    kinds = {getattr(one, "kind", "") for read in reads for one in options(read.value)}
    return use.name != "values" or kinds == {"dict"}


def _kind(use: Use) -> str:
    """Only `HParams` has a `values` that gives no view."""
    may_be_table = use.name == "values" and use.uses.program.cached(_has_hparams)
    return "table" if may_be_table and not _is_of_dict(use) else use.name


def _has_hparams(program: Program) -> bool:
    return any("hparams" in editor.source.text.lower() for _, editor in files_of(program))


def _last_name(node: ast.AST) -> str | None:
    return getattr(node, "attr", None) or getattr(node, "id", None)


def _by_name(program: Program) -> dict[str | None, list[tuple[Frame, ast.expr]]]:
    found: dict[str | None, list[tuple[Frame, ast.expr]]] = defaultdict(list)
    for frame, editor in files_of(program):
        for node in editor.parents:
            if isinstance(node, ast.Name | ast.Attribute):
                found[_last_name(node)].append((frame, node))
    return found


def _function_of(editor: Editor, node: ast.AST) -> ast.AST | None:
    return next((n for n in editor.ancestry(node) if isinstance(n, ast.FunctionDef)), None)


def _places(use: Use) -> Iterator[tuple[Editor, ast.expr]]:
    """The call, and the mentions of the name that it is given which may stand for it."""
    program, call = use.uses.program, use.call
    assert call
    yield use.editor, call
    match use.editor.parents[call]:
        case ast.Assign([ast.Name() | ast.Attribute() as target]):
            pass
        case _:
            return
    mentions = program.cached(_by_name)[_last_name(target)]
    function = _function_of(use.editor, target)
    own = [n for f, n in mentions if f is use.frame and _function_of(use.editor, n) is function]
    is_sole = sum(isinstance(getattr(n, "ctx", None), ast.Store) for n in own) == 1
    for frame, node in mentions:
        editor = program.editor(frame)
        if _needs_list(editor, node, _kind(use)):
            if (is_sole and node in own) or call in use.uses.origins(node):
                yield editor, node


def _is_built_in(use: Use) -> bool:
    if use.name in _VIEWS:
        return isinstance(use.node, ast.Attribute) and not use.args and not use.keywords
    is_own = use.name in use.frame.scope.cells or use.uses.dotted(use.frame, use.node)
    return isinstance(use.node, ast.Name) and not is_own


@rule.check
def make_lists(program: Program) -> None:
    if not program.has_old_libraries:
        return
    uses = Uses(program)
    is_python2 = ran_on_python2(program)
    for use in (*uses.named("range", *_ITERATORS), *uses.methods(*_VIEWS)):
        # Reading a file in Python 2's syntax has made its lists.
        if not use.call or not _is_built_in(use) or use.frame.source.was_python2:
            continue
        is_kept = is_python2 and use.name != "range" and not _is_read_once(use) and _is_of_dict(use)
        if is_kept or any(_needs_list(editor, node, _kind(use)) for editor, node in _places(use)):
            use.wrap(use.call, "list({})")
