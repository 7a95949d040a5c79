"""The program's own subclasses of `tf.distributions`' classes."""

import ast

from tf2migrate.rule import NONE, Call, Editor, Example, Lines, Program, Rule, Value, View, indented
from tf2migrate_rules.convert.ops.distributions import _ATTRIBUTES, _MEMBERS
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    editor_at,
    simplify,
    surround,
    text_of,
    written,
)

rule = Rule(
    "distribution-subclasses",
    "tf.distributions is gone, so this class now defines the methods that it inherited.",
    """
    They call its own `_log_prob`, `_sample_n` and the like, as TF1's base class did. A subclass of
    `Normal`, `Categorical` or `Bernoulli` keeps such a distribution in an attribute for the rest.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            class Doubled(tf.distributions.Normal):
                def mean(self):
                    return 2 * super().mean()

            x = tf.placeholder(tf.float32, [])
            mean = Doubled(x, 1.0).mean()
            with tf.Session() as sess:
                print(sess.run(mean, {x: 0.5}))
            """,
            "",
        )
    ],
)
rule.check(apply_simplifications)

_BARE = "tf.distributions.Distribution"
_STOCK = [f"tf.distributions.{name}" for name in ("Normal", "Categorical", "Bernoulli")]
rule.alias({"tf.contrib.distributions.Distribution": _BARE})
_INNER = "self._inherited"
_KEPT = ("dtype", "validate_args", "allow_nan_stats", "name")

# What a public method makes of each hook, in order of preference.
_OF_VALUE = "value, name=None"
_FROM_HOOKS = {
    "sample": {"_sample_n": "support.shaped_sample(self._sample_n, sample_shape, seed)"},
    "log_prob": {"_log_prob": "self._log_prob({})", "_prob": "tf.log(self._prob({}))"},
    "prob": {"_prob": "self._prob({})", "_log_prob": "tf.exp(self._log_prob({}))"},
    "cdf": {"_cdf": "self._cdf({})", "_log_cdf": "tf.exp(self._log_cdf({}))"},
    "log_cdf": {"_log_cdf": "self._log_cdf({})", "_cdf": "tf.log(self._cdf({}))"},
    "stddev": {"_stddev": "self._stddev()", "_variance": "tf.sqrt(self._variance())"},
    "variance": {"_variance": "self._variance()", "_stddev": "tf.square(self._stddev())"},
    **{name: {f"_{name}": f"self._{name}()"} for name in ("mean", "mode", "entropy")},
    "kl_divergence": {},
}
_OVERRIDABLE = {"_sample_n", "_log_prob", "_entropy", "_mode"}  # No other stock hook calls these.
_UNCONVERTED = """
    batch_shape batch_shape_tensor copy covariance cross_entropy event_shape event_shape_tensor
    log_survival_function parameters quantile reparameterization_type survival_function
""".split()


@rule.call(*(f"{base}.__init__" for base in (_BARE, *_STOCK)), parameters="*args, **kwargs")
def constructor(call: Call) -> None:
    if call.name.startswith(_BARE):
        first = "" if call.receiver else "instance, "
        order = "dtype, reparameterization_type, validate_args, allow_nan_stats, parameters"
        call.bind(f"{first}{order}, graph_parents, name")
    simplify(call, _write_class)


@rule.attribute(
    *(
        f"tf.{module}.{kind}_REPARAMETERIZED"
        for module in (
            "distributions",
            "contrib.distributions",
            "python.ops.distributions.distribution",
        )
        for kind in ("FULLY", "NOT")
    )
)
def reparameterization(call: Call) -> Value:
    call.replace("None")
    return NONE


@rule.support({"tf2_support.shaped_sample": "shaped_sample"})
def sample(call: Call) -> Value:
    count = call.tensor(inputs=[call["sample_shape"]])
    return call.tensor(inputs=[call.invoke(call["draw"] or NONE, count, call["seed"] or NONE)])


def _write_class(program: Program, call: Call) -> None:
    owner = call.receiver or call.arguments[0].value
    classes = [c for c in getattr(getattr(owner, "of", None), "ancestry", ()) if hasattr(c, "node")]
    if not classes or len(classes[-1].node.bases) != 1:
        raise call.refuse("This distribution has several base classes. Give it just one.")
    base, definition = call.name.removesuffix(".__init__"), classes[-1].node
    editor = editor_at(program, classes[-1].born if hasattr(classes[-1], "born") else call.site)
    editor = program.editor(classes[-1].scope.frame)
    if definition.bases[0] in editor.expressions:
        return
    own = {name for name in classes[-1].scope.cells}
    hooks = {hook for forms in _FROM_HOOKS.values() for hook in forms}
    later = {
        name
        for c in program.trace.facts.classes
        if classes[-1] in c.ancestry[1:]
        for name in c.scope.cells
    }
    unsure = (later - own) & hooks | (own & hooks - _OVERRIDABLE if base != _BARE else set())
    mentioned = {
        node.attr
        for source in program.trace.sources.values()
        for node in source.parents
        if isinstance(node, ast.Attribute)
    }
    unsure |= mentioned.intersection(_UNCONVERTED) - own
    if unsure:
        raise call.refuse(
            f"`{min(unsure)}` of {definition.name} has no rewrite. Define the public method or the "
            "attribute that needs it in that class."
        )
    _replace_base(editor, definition, call, base)
    methods = [_method(editor, base, name, own) for name in _FROM_HOOKS if name in mentioned - own]
    if "__init__" not in own and base != _BARE:
        body = _making(editor, base, "*args, **kwargs")
        methods.insert(0, ["def __init__(self, *args, **kwargs):", *indented(body, editor.indent)])
    added = [line for method in methods if method for line in ("", *method)]
    surround(editor, definition.body[-1], after=lambda _: added)


def _making(editor: Editor, base: str, arguments: str) -> Lines:
    names = [name for name in _MEMBERS[base].split() if name in _ATTRIBUTES]
    copies = [f"self.{name} = {_INNER}.{name}" for name in names]
    return [f"{_INNER} = {editor.code(base)}({arguments})", *copies]


def _replace_base(editor: Editor, definition: ast.ClassDef, call: Call, base: str) -> None:
    """Take the base class out, and lead what was asked of it to the inner distribution."""
    named = ast.unparse(definition.bases[0])
    editor.replace(definition.bases[0], "object")
    for node in (node for node in ast.walk(definition) if isinstance(node, ast.Call)):
        callee = node.func
        text = ast.unparse(callee.value) if isinstance(callee, ast.Attribute) else ""
        if not isinstance(callee, ast.Attribute) or not (
            text == named or text.startswith("super(")
        ):
            continue
        given = [*node.args[text == named :], *node.keywords]

        def arguments(view: View, given: list[ast.AST] = given) -> str:  # type: ignore[assignment]
            return ", ".join(editor.render(argument, view) for argument in given)

        if callee.attr != "__init__":
            method = {"_log_prob": "log_prob", "_sample_n": "sample"}.get(callee.attr, callee.attr)
            if base == _BARE or method.startswith("_"):
                raise call.refuse(f"The base class's `{method}` has no rewrite. Write it out.")
            editor.replace(node, lambda v, m=method, a=arguments: f"{_INNER}.{m}({a(v)})")  # type: ignore[misc]
        elif base == _BARE:
            editor.rewrite(editor.statement_of(node), lambda view: _settings(editor, call, view))
        else:
            editor.rewrite(
                editor.statement_of(node),
                lambda v, a=arguments: _making(editor, base, " ".join(a(v).split("\n"))),  # type: ignore[misc]
            )


def _settings(editor: Editor, call: Call, view: View) -> Lines:
    given = [name for name in _KEPT if name in call.bound]
    return [f"self.{name} = {text_of(editor, written(call, name), view)}" for name in given]


def _method(editor: Editor, base: str, name: str, own: set[str]) -> Lines:
    forms = _FROM_HOOKS[name]
    parameter = "value" if "{}" in "".join(forms.values()) else ""
    parameter = {"sample": "sample_shape, seed", "kl_divergence": "other"}.get(name, parameter)
    hooked = [
        text.format("tf.convert_to_tensor(value)") for hook, text in forms.items() if hook in own
    ]
    if not hooked and (
        base == _BARE or name not in f"sample prob log_prob {_MEMBERS[base]}".split()
    ):
        return []
    passed = 'getattr(other, "_inherited", other)' if parameter == "other" else parameter
    result = hooked[0] if hooked else f"{_INNER}.{name}({passed})"
    header = {"sample": "sample_shape=(), seed=None"}.get(name, parameter)
    parameters = ", ".join(filter(None, ["self", header, "name=None"]))
    return [f"def {name}({parameters}):", f"{editor.indent}return {editor.code(result)}"]
