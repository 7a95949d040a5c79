"""Activations and optimizers that `getattr` picks from a TensorFlow module."""

import ast

from tf2migrate.rule import Call, Example, Program, Rule, Value, View
from tf2migrate_rules.convert.simplifying import apply_simplifications, call_node, simplify

rule = Rule(
    "computed-names",
    "TF2 has these under other names, so a dict of the candidates takes the place of `getattr`.",
    """
    This covers activations and optimizers, where the statement's own words say which it picks.
    Delete the entries that the program has no use for.
    """,
    examples=[
        Example(
            """
            import sys
            import tensorflow as tf

            activation = getattr(tf, (sys.argv + ["tanh"])[1])
            print(tf.Session().run(activation(tf.constant(0.5))))
            """,
            """
            import sys
            import tensorflow as tf

            activation = {
                "tanh": tf.tanh,
                "sigmoid": tf.sigmoid,
                "identity": tf.identity,
                "sin": tf.sin,
                "abs": tf.abs,
                "exp": tf.exp,
                "square": tf.square,
            }[(sys.argv + ["tanh"])[1]]
            print(activation(tf.constant(0.5)).numpy())
            """,
        )
    ],
)
rule.check(apply_simplifications)

_ACTIVATIONS = """
    relu relu6 leaky_relu elu selu crelu swish tanh sigmoid softplus softsign softmax log_softmax
"""
_OPTIMIZERS = """
    GradientDescent Momentum Adam RMSProp Adagrad Adadelta Ftrl ProximalAdagrad
    ProximalGradientDescent
"""
_ACTIVATION_WORDS = ("act", "nonlin", "transfer")
_CANDIDATES = {
    "tf": (_ACTIVATION_WORDS, ["tanh", "sigmoid", "identity", "sin", "abs", "exp", "square"]),
    "tf.nn": (_ACTIVATION_WORDS, _ACTIVATIONS.split()),
    "tf.train": (("opt",), [f"{name}Optimizer" for name in _OPTIMIZERS.split()]),
}


@rule.call(*(f"{module}.__getattr__" for module in _CANDIDATES), parameters="module, name")
def by_name(call: Call) -> Value:
    words, names = _CANDIDATES[call.name.removesuffix(".__getattr__")]
    if not any(word in ast.unparse(call.site.action.statement).lower() for word in words):
        raise call.refuse(
            "Which attribute this is, and so what it builds, is only known when the program "
            "runs. Choose from a dict that spells out the candidates."
        )

    def write(program: Program, _: Call) -> None:
        editor, (module, name) = program.editor(call.site.frame), call_node(call).args

        def text(view: View) -> str:
            line = editor.source.lines[module.lineno - 1]
            newline, owner = "\n" + line.removesuffix(line.lstrip()), editor.render(module, view)
            items = (f"{newline}{editor.indent}{editor.string(n)}: {owner}.{n}," for n in names)
            return f"{{{''.join(items)}{newline}}}[{editor.render(name, view)}]"

        editor.replace(call.site.node, text)

    simplify(call, write)
    raise call.refuse(
        "This name is only known when the program runs. Choose from a dict that spells out the "
        "candidates."
    )
