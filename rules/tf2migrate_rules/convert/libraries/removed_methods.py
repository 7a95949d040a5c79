"""Methods and attributes that arrays, sparse matrices, graphs, figures and files have lost."""

import ast
import re
import sys

from tf2migrate.rule import Example, Kind, Program, Rule, is_path
from tf2migrate_rules.convert.libraries.library_uses import Use, Uses, files_of

rule = Rule(
    "removed-library-method",
    "Its library has removed or changed this. The rewrite gives the old result.",
    """
    These are found by name, in TF1 programs that import the library and define nothing of that
    name. SciPy used to list the entries of `todok()` and `find` column by column, and programs
    draw their samples in that order.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import scipy.sparse as sp
            import tensorflow as tf

            ratings = sp.csr_matrix([[0, 2], [5, 0]])
            first = list(ratings.todok().values())[0]
            print(tf.Session().run(tf.constant(first + ratings.A.ptp())))
            """,
            """
            import numpy as np
            import scipy.sparse as sp
            import tensorflow as tf
            from tf2_support import dense_array, dok_by_columns

            ratings = sp.csr_matrix([[0, 2], [5, 0]])
            first = list(dok_by_columns(ratings).values())[0]
            print(tf.constant(first + np.ptp(dense_array(ratings))).numpy())
            """,
        )
    ],
)

# By the libraries that could have made the object: old name > new one.
_RENAMED = {
    "threading": "isAlive>is_alive",
    "matplotlib pylab": "w_xaxis>xaxis w_yaxis>yaxis w_zaxis>zaxis set_axis_bgcolor>set_facecolor",
    "pandas": "applymap>map",
}
_GONE_MODULES = {"imp": 12, **dict.fromkeys("aifc audioop cgi imghdr pipes sndhdr".split(), 13)}
_OF_DISTUTILS = ("dir_util", "file_util", "spawn", "util", "version")
_OF_GRAPHS = {
    "selfloop_edges": "list(import:networkx:selfloop_edges({self}, {arguments}))",
    "number_of_selfloops": "import:networkx:number_of_selfloops({self})",
}


def _arrays(uses: Uses) -> None:
    for use in uses.methods("tostring") if not uses.imports("svgwrite", "gensim") else ():
        if not use.args:
            use.rename("tobytes")
    for use in uses.methods("ptp"):
        use.replace("np.ptp({self}, {arguments})")
    for use in uses.methods("itemset"):
        use.replace("support.set_item({self}, {arguments})")
    for use in uses.methods("newbyteorder"):
        if getattr(getattr(use.receiver, "func", use.receiver), "attr", "") != "dtype":
            use.replace("support.with_byte_order({self}, {arguments})")
    for use in uses.functions("numpy", "fromstring"):
        if len(use.args) < 4 and {None, "sep", "string"}.isdisjoint(use.keywords):
            use.replace("np.frombuffer({arguments}).copy()")


def _is_foreign(use: Use) -> bool:
    """Whether an attribute is read that is neither the program's own, a flag, nor a module's."""
    node, uses = use.node, use.uses
    if not isinstance(node, ast.Attribute) or not isinstance(node.ctx, ast.Load) or use.call:
        return False
    is_flag = ast.unparse(node.value).lower().endswith(("self", "args", "flags", "cfg", "config"))
    return not is_flag and not uses.dotted(use.frame, node) and uses.origins(node) == {node}


def _sparse_matrices(uses: Uses) -> None:
    for use in uses.named("A"):
        callee = getattr(getattr(use.receiver, "func", None), "attr", "")
        if _is_foreign(use) and callee not in ("todense", "sum", "mean"):
            use.replace("support.dense_array({self})")
    for use in filter(_is_foreign, uses.named("H")):
        use.replace("support.conjugate_transpose({self})")
    for use in uses.methods("todok"):
        use.replace("support.dok_by_columns({self})")
    for use in uses.functions("scipy.sparse", "dok_matrix"):
        if use.args and not isinstance(use.args[0], ast.Tuple | ast.Starred):
            if not re.search(r"\.shape$|^\w*dok_by_columns", ast.unparse(use.args[0])):
                use.wrap(use.args[0], "support.dok_by_columns({})")
    for use in uses.methods("_update") if "dok_matrix" in uses.index.mentions else ():
        if len(use.args) == 1:
            use.replace("support.update_entries({self}, {0})")
    for use in uses.named("update") if "dok_matrix" in uses.index.mentions else ():
        if ast.unparse(use.receiver) == "dict" and len(use.args) == 2 and not use.keywords:
            use.replace("support.update_entries({arguments})")
    for use in uses.functions("scipy.sparse", "find"):
        use.replace("support.find_by_columns({arguments})")


def _graphs(uses: Uses) -> None:
    for use in uses.members("node"):
        if isinstance(use.parent, ast.Subscript) and "graph_def" not in ast.unparse(use.receiver):
            use.rename("nodes")
    for use in uses.methods(*_OF_GRAPHS):
        use.replace(_OF_GRAPHS[use.name])


def _figures(uses: Uses) -> None:
    for use in uses.named("gca"):
        if "projection" in use.keywords and uses.dotted(use.frame, use.node):
            use.replace("support.axes_of(import:matplotlib.pyplot:gcf(), {arguments})")
        elif "projection" in use.keywords:
            use.replace("support.axes_of({self}, {arguments})")
    for use in uses.functions("mpl_toolkits", "Axes3D"):
        # They no longer add themselves to their figure, which would stay blank.
        if use.args and is_path(use.args[0]) and "auto_add_to_figure" not in use.keywords:
            use.wrap(use.parent, f"{ast.unparse(use.args[0])}.add_axes({{}})")
    for use in uses.named("remove"):
        drawn = getattr(use.receiver, "attr", "")
        if drawn in ("lines", "collections", "patches") and drawn not in uses.index.defined:
            if len(use.args) == 1:
                use.replace("support.remove_drawn({self}, {0})")
    for use in uses.methods("set_window_title"):
        if getattr(use.receiver, "attr", "") == "canvas":
            use.rename("manager.set_window_title")
    for use in uses.functions("matplotlib", "use"):
        match use.args:
            case [ast.Constant(str(style)) as given] if style.partition("-")[0] == "seaborn":
                if "v0_8" not in style:
                    new = style.replace("seaborn", "seaborn-v0_8")
                    use.editor.replace(given, use.editor.string(new))
                    use.report(given)


def _hdf5_files(uses: Uses) -> None:
    files = set()
    for use in uses.functions("h5py", "File"):
        match use.editor.parents[use.parent]:
            case ast.withitem(_, ast.expr() as target) | ast.Assign([target]):
                files.add((use.frame, ast.unparse(target)))
    modelled = {call.site.node for call in uses.program.trace.calls}
    for use in uses.named("value") if uses.imports("h5py") else ():
        owner = use.receiver
        while isinstance(owner, ast.Subscript) or _is_get(owner):
            owner = getattr(owner, "func", owner).value  # type: ignore[union-attr]
        if owner is not use.receiver and (use.frame, ast.unparse(owner)) in files:
            use.replace("{self}[()]")
        elif _is_foreign(use) and use.node not in modelled and "shape" not in ast.unparse(use.node):
            use.replace("support.stored_value({self})")


def _is_get(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "get"


def _standard_library(uses: Uses) -> None:
    is_affected = uses.imports(*_GONE_MODULES, "pkg_resources")
    for frame, editor in files_of(uses.program) if is_affected else ():
        for node in editor.source.nodes(ast.alias):
            module = getattr(editor.parents[node], "module", None) or node.name
            if module in _GONE_MODULES:
                message = f"Python 3.{_GONE_MODULES[module]} has removed `{module}`. Replace it."
                kind = (
                    Kind.MANUAL if sys.version_info.minor >= _GONE_MODULES[module] else Kind.FAULT
                )
                uses.program.report(frame, editor.parents[node], message, kind)
            elif module == "pkg_resources":
                message = "setuptools has lost `pkg_resources`. Use importlib, or `setuptools<81`."
                uses.program.report(frame, editor.parents[node], message, Kind.FAULT)
    for use in uses.named("open"):
        for mode in (*use.args[1:2], *(k.value for k in [use.keywords.get("mode")] if k)):
            if isinstance(mode, ast.Constant) and mode.value in ("U", "rU", "Ur", "rbU", "rUb"):
                use.editor.replace(mode, use.editor.string("rb" if "b" in str(mode.value) else "r"))
                use.report(mode)


@rule.check
def import_what_tf1_loaded(program: Program) -> None:
    """After TF1's own imports, `import distutils` was enough to reach its modules."""
    uses = Uses(program)
    for use in uses.named(*_OF_DISTUTILS) if uses.imports("distutils") else ():
        module, editor = f"distutils.{use.name}", use.editor
        if uses.dotted(use.frame, use.node) == module and f"import {module}" not in editor.text:
            if use.receiver is not use.node:
                editor.replace(use.node, editor.module(module, module.replace(".", "_")))
                use.report()


@rule.check
def keep_methods(program: Program) -> None:
    uses = Uses(program)
    if not uses.is_tf1:
        return
    for libraries, moves in _RENAMED.items():
        successors = dict(move.split(">") for move in moves.split())
        for use in uses.members(*successors) if uses.imports(*libraries.split()) else ():
            use.rename(successors[use.name])
    for use in uses.methods("get_feature_names") if uses.imports("sklearn") else ():
        use.rename("get_feature_names_out")
        use.editor.wrap(use.parent, "list({})")
    _arrays(uses)
    _standard_library(uses)
    _hdf5_files(uses)
    if uses.imports("scipy", "networkx"):
        _sparse_matrices(uses)
    if uses.imports("networkx"):
        _graphs(uses)
    if uses.imports("matplotlib", "pylab"):
        _figures(uses)
