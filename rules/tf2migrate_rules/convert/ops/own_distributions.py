"""The program's own subclasses of `tf.distributions`' classes."""

import ast

from tf2migrate.rule import NONE, Call, Editor, Example, Lines, Program, Rule, Value, View, indented
from tf2migrate_rules.convert.ops.distributions import _ATTRIBUTES, _MEMBERS
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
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
            """
            import tensorflow as tf
            import tensorflow as tf_2
            from tf2_support import Normal

            class Doubled(object):
                def mean(self):
                    return 2 * self._inherited.mean()

                def __init__(self, *args, **kwargs):
                    self._inherited = Normal(*args, **kwargs)
                    self.loc = self._inherited.loc
                    self.scale = self._inherited.scale

            x = tf.TensorSpec([], tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def mean_step(x):
                return Doubled(x, 1.0).mean()


            print(mean_step(0.5).numpy())
            """,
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
_HOOKS = {hook for forms in _FROM_HOOKS.values() for hook in forms}
_OVERRIDABLE = {"_sample_n", "_log_prob", "_entropy", "_mode"}  # No other stock hook calls these.
_UNCONVERTED = set(
    """
    batch_shape batch_shape_tensor copy covariance cross_entropy event_shape event_shape_tensor
    log_survival_function parameters quantile reparameterization_type survival_function
""".split()
)


@rule.call(*(f"{base}.__init__" for base in (_BARE, *_STOCK)), parameters="*args, **kwargs")
def constructor(call: Call) -> None:
    if call.name.startswith(_BARE):
        first = "" if call.receiver else "instance, "
        order = "dtype, reparameterization_type, validate_args, allow_nan_stats, parameters"
        call.bind(f"{first}{order}, graph_parents, name")
    simplify(call, _write_class)


_MODULES = ("distributions", "contrib.distributions", "python.ops.distributions.distribution")


@rule.attribute(*(f"tf.{m}.{kind}_REPARAMETERIZED" for m in _MODULES for kind in ("FULLY", "NOT")))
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
    base, cls = call.name.removesuffix(".__init__"), classes[-1]
    editor, own = program.editor(cls.scope.frame), set(cls.scope.cells)
    if cls.node.bases[0] in editor.expressions:
        return
    nodes = (node for source in program.trace.sources.values() for node in source.parents)
    mentioned = {node.attr for node in nodes if isinstance(node, ast.Attribute)} - own
    heirs = (other for other in program.trace.facts.classes if cls in other.ancestry[1:])
    unsure = {name for heir in heirs for name in heir.scope.cells} & _HOOKS - own
    unsure |= mentioned & _UNCONVERTED | (set() if base == _BARE else own & _HOOKS - _OVERRIDABLE)
    if unsure:
        raise call.refuse(
            f"`{min(unsure)}` of {cls.node.name} has no rewrite. Define the public method or the "
            "attribute that needs it in that class."
        )
    _replace_base(editor, cls.node, call, base)
    methods = [_method(editor, base, name, own) for name in _FROM_HOOKS if name in mentioned]
    if "__init__" not in own and base != _BARE:
        body = indented(_making(editor, base, "*args, **kwargs"), editor.indent)
        methods.insert(0, ["def __init__(self, *args, **kwargs):", *body])
    added = [line for method in methods if method for line in ("", *method)]
    surround(editor, cls.node.body[-1], after=lambda _: added)


def _making(editor: Editor, base: str, arguments: str) -> Lines:
    names = [name for name in _MEMBERS[base].split() if name in _ATTRIBUTES]
    copies = [f"self.{name} = {_INNER}.{name}" for name in names]
    return [f"{_INNER} = {editor.code(base)}({arguments})", *copies]


def _replace_base(editor: Editor, definition: ast.ClassDef, call: Call, base: str) -> None:
    """Take the base class out, and lead what was asked of it to the inner distribution."""
    named = ast.unparse(definition.bases[0])
    editor.replace(definition.bases[0], "object")
    for node in ast.walk(definition):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            owner = ast.unparse(node.func.value)
            if owner == named or (owner.startswith("super(") and owner.count("(") == 1):
                _lead_inwards(
                    editor, call, base, node, [*node.args[owner == named :], *node.keywords]
                )


def _lead_inwards(
    editor: Editor, call: Call, base: str, node: ast.Call, given: list[ast.AST]
) -> None:
    def arguments(view: View) -> str:
        return ", ".join(editor.render(argument, view) for argument in given)

    def making(view: View) -> Lines:
        texts = (
            _settings(editor, call, view)
            if base == _BARE
            else _making(editor, base, arguments(view))
        )
        return [line for text in texts for line in editor.to_lines(text, statement)]

    statement, name = editor.statement_of(node), getattr(node.func, "attr", "")
    method = "sample" if name == "_sample_n" else name[1:] if name in _OVERRIDABLE else name
    if name == "__init__":
        editor.rewrite(statement, making)
    elif base == _BARE or method.startswith("_"):
        raise call.refuse(f"The base class's `{method}` has no rewrite. Write it out.")
    else:
        editor.replace(node, lambda view: f"{_INNER}.{method}({arguments(view)})")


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
