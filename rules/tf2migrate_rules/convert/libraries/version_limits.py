"""Assertions that another library is no newer than some release."""

import ast

from tf2migrate.rule import Example, Kind, Program, Rule
from tf2migrate_rules.convert.libraries.library_uses import Use, Uses

rule = Rule(
    "library-version",
    "This sets a library's newest release, and the program is converted for today's. Check its "
    "uses of that library, and take this out.",
    "The rest of the program converts, but may stop here until the assertion is gone.",
    Kind.MANUAL,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf

            major = int(np.__version__.split(".")[0])
            assert major < 9
            print(tf.Session().run(tf.constant(2)))
            """,
            """
            import numpy as np
            import tensorflow as tf

            major = int(np.__version__.split(".")[0])
            assert major < 9
            print(tf.constant(2).numpy())
            """,
        )
    ],
)

_LIBRARIES = ("numpy", "scipy", "sklearn", "pandas", "networkx", "matplotlib", "h5py")


def _mentions(node: ast.AST, version: Use, names: set[str]) -> bool:
    return any(part is version.node or getattr(part, "id", "") in names for part in ast.walk(node))


def _is_upper_limit(test: ast.AST, version: Use, names: set[str]) -> bool:
    match test:
        case ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Eq()]):
            return _mentions(left, version, names)
        case ast.BoolOp(ast.And(), parts):
            return any(_is_upper_limit(part, version, names) for part in parts)
    return False


@rule.check
def report_limits(program: Program) -> None:
    uses = Uses(program)
    for version in uses.named("__version__") if program.has_old_libraries else ():
        if uses.dotted(version.frame, version.receiver) not in _LIBRARIES:
            continue
        names: set[str] = set()
        for statement in version.editor.siblings(version.editor.statement_of(version.node)):
            if isinstance(statement, ast.Assign) and _mentions(statement.value, version, names):
                names.update(
                    n.id for n in ast.walk(statement.targets[0]) if isinstance(n, ast.Name)
                )
            elif isinstance(statement, ast.Assert) and _is_upper_limit(
                statement.test, version, names
            ):
                version.report(statement)
