"""Functions and arguments of numpy, SciPy and others that are gone without a namesake."""

import ast
from collections.abc import Callable

from tf2migrate.rule import Call, Editor, Example, Program, Rule, Value, View

rule = Rule(
    "removed-library-function",
    "Its library has removed this function or argument. The rewrite gives the same result.",
    """
    The image functions of `scipy.misc` come from the support file, on Pillow. As they did in SciPy,
    they stretch an array that is not `uint8` to the range 0 to 255.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf
            from scipy.integrate import simps

            squares = np.reshape(np.arange(4.0) ** 2, newshape=(1, 4))
            print(np.asscalar(simps(squares)), np.in1d(squares, [4]).sum())
            """,
            """
            import numpy as np
            import tensorflow as tf
            from tf2_support import simps as tf2_simps

            squares = np.reshape(np.arange(4.0) ** 2, shape=(1, 4))
            print(tf2_simps(squares).item(), np.isin(squares, [4]).ravel().sum())
            """,
        )
    ],
)

_EXPRESSIONS = {
    "numpy.asscalar": ("a", "{a}.item()"),
    "numpy.asfarray": ("a", "np.asarray({a}, dtype=float)"),
    "numpy.msort": ("a", "np.sort({a}, axis=0)"),
    "networkx.to_numpy_matrix": ("G", "np.asmatrix(import:networkx:to_numpy_array({G}))"),
}


def expression(call: Call) -> Value:
    call.replace(_EXPRESSIONS[call.name][1])
    return call.opaque(array=not call.name.endswith("asscalar"))


for _name, (_parameters, _) in _EXPRESSIONS.items():
    rule.call(_name, parameters=_parameters)(expression)


@rule.call("numpy.in1d", reference="np.isin", parameters="ar1, ar2, assume_unique, invert")
def in1d(call: Call) -> Value:
    for old, new in (("ar1", "element"), ("ar2", "test_elements")):
        if old in call.bound and call.bound[old].keyword:
            call.change(old, keyword=new)
    call.wrap("{}.ravel()")
    return call.opaque(array=True)


@rule.support(
    {
        **{f"scipy.misc.{name}": name for name in ("imread", "imsave", "imresize", "toimage")},
        "scipy.ndimage.imread": "imread",
    }
)
def image_function(call: Call) -> Value:
    if call.name.endswith(("imread", "imsave")):
        call.acts()
    return call.opaque(array=True)


@rule.support({"scipy.integrate.simps": "simps"})
def simps(call: Call) -> Value:
    return call.opaque(array=True)


@rule.support({f"networkx.{name}": name for name in ("read_gpickle", "write_gpickle")})
def pickled_graph(call: Call) -> Value:
    call.acts()
    return call.opaque()


rule.manual(
    ["sklearn.datasets.load_boston", "sklearn.datasets.fetch_mldata"],
    "scikit-learn no longer has this data. Load it from a file, or with `fetch_openml`.",
)
rule.manual(
    [f"sklearn.cross_validation.{name}" for name in ("KFold", "StratifiedKFold", "ShuffleSplit")],
    "Its namesake in `sklearn.model_selection` takes the data in `split`, not in its constructor.",
)

# For the last name of a callee: its old keyword and the new one.
_KEYWORDS = {"reshape": ("newshape", "shape"), "hist": ("normed", "density")}
_PREAMBLES = ("pgf.preamble", "text.latex.preamble")


@rule.check
def arguments(program: Program) -> None:
    frames = {frame.source.path: frame for frame in program.trace.modules}
    for frame in frames.values():
        editor = program.editor(frame)
        for node in editor.parents:
            if keyword := _old_keyword(node):
                _rename(editor, *keyword)
                program.report(frame, keyword[0], rule.message)
            if isinstance(node, ast.Call) and (text := _successor(editor, node)):
                editor.replace(node, text)
                program.report(frame, node, rule.message)
            for lines in _preambles(node):
                editor.wrap(lines, f"{editor.source.quote}\\n{editor.source.quote}.join({{}})")
                program.report(frame, lines, rule.message)


def _rename(editor: Editor, keyword: ast.keyword, new: str) -> None:
    editor.replace(keyword, lambda view: f"{new}={editor.render(keyword.value, view)}")


def _successor(editor: Editor, node: ast.Call) -> Callable[[View], str] | None:
    match node:
        case ast.Call(ast.Attribute(ast.Name("yaml"), "load"), [stream], []):
            return lambda view: f"yaml.full_load({editor.render(stream, view)})"
        # pandas has dropped this method; SciPy's rotations have one of the same name.
        case ast.Call(
            ast.Attribute(ast.Name() | ast.Subscript() | ast.Call() as table, "as_matrix"), [], []
        ):
            if "pandas" in editor.source.text and "Rotation" not in editor.source.text:
                return lambda view: f"{editor.render(table, view)}.to_numpy()"
    return None


def _old_keyword(node: ast.AST) -> tuple[ast.keyword, str] | None:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        old, new = _KEYWORDS.get(node.func.attr, ("", ""))
        return next(((given, new) for given in node.keywords if given.arg == old), None)
    return None


def _preambles(node: ast.AST) -> list[ast.expr]:
    """LaTeX preambles given as lists of lines, which matplotlib now wants as one string."""
    pairs: list[tuple[ast.expr | None, ast.expr]] = []
    if isinstance(node, ast.Dict):
        pairs = list(zip(node.keys, node.values, strict=True))
    elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
        pairs = [(node.targets[0].slice, node.value)]
    return [
        value
        for key, value in pairs
        if isinstance(key, ast.Constant) and key.value in _PREAMBLES and isinstance(value, ast.List)
    ]
