"""The layers and variables of slim, which are also those of `contrib.layers`."""

from collections.abc import Callable, Mapping

from tf2migrate.rule import (
    NONE,
    Argument,
    Call,
    Const,
    Container,
    Example,
    External,
    Node,
    Role,
    Rule,
    Trait,
    Value,
    options,
)
from tf2migrate_rules.convert.graph.collecting import collect
from tf2migrate_rules.convert.layers.layer_calls import check_regularizers, through
from tf2migrate_rules.convert.layers.named_outputs import collect_output
from tf2migrate_rules.convert.layers.open_scopes import (
    in_each_open_scope,
    scope_tensors,
    scoped_arguments,
)
from tf2migrate_rules.convert.variables.store_use import lists_slots, some_variable, uses_store
from tf2migrate_rules.convert.variables.variables import get_variable

rule = Rule(
    "slim",
    "slim and contrib.layers are gone. The support file has this layer, with slim's defaults.",
    """
    slim adds a ReLU to every layer, pads its convolutions, pools with stride 2, and trains batch
    norm without a scale. Keras does none of these, and names the variables differently.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [None, 2])
            y = tf.contrib.layers.fully_connected(x, 1, weights_initializer=tf.ones_initializer())
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run(y, {x: [[1, 2], [-3, 1]]}))
            """,
            """
            import tensorflow as tf
            from tf2_support import fully_connected, keeps_state, ones_initializer, trace_once

            x = tf.TensorSpec([None, 2], tf.float32)


            @keeps_state
            def compute_y(x):
                return fully_connected(x, 1, weights_initializer=ones_initializer())


            trace_once(compute_y, x)


            @tf.function(input_signature=[x], autograph=False)
            def y_step(x):
                return compute_y(x)


            print(y_step([[1, 2], [-3, 1]]).numpy())
            """,
        )
    ],
)

_LAYERS, _FRAMEWORK = "tf.contrib.layers", "tf.contrib.framework"
_SYNONYMS = {
    "convolution1d": "conv1d",
    "convolution2d": "conv2d",
    "convolution3d": "conv3d",
    "convolution2d_in_plane": "conv2d_in_plane",
    "convolution2d_transpose": "conv2d_transpose",
    "convolution3d_transpose": "conv3d_transpose",
    "separable_convolution2d": "separable_conv2d",
}
_FROM_LAYERS = """
    apply_regularization avg_pool2d batch_norm bias_add conv1d conv2d conv2d_transpose conv3d
    convolution dropout embed_sequence flatten fully_connected instance_norm l1_l2_regularizer
    l1_regularizer l2_regularizer layer_norm linear max_pool2d one_hot_encoding optimize_loss relu
    repeat separable_conv2d softmax stack sum_regularizer variance_scaling_initializer
    xavier_initializer xavier_initializer_conv2d avg_pool3d max_pool3d conv3d_transpose group_norm
    conv2d_in_plane
"""
_FROM_FRAMEWORK = """
    get_global_step get_model_variables get_or_create_global_step get_trainable_variables
    get_variables get_variables_by_name get_variables_by_suffix get_variables_to_restore
    get_local_variables model_variable variable assign_from_values assign_from_checkpoint
"""
_INNER_MODULES = ("layers", "initializers", "regularizers", "normalization", "optimizers")
rule.alias(
    {
        "tf_slim": "tf.contrib.slim",
        **{f"tf.contrib.slim.{name}": f"{_LAYERS}.{name}" for name in _FROM_LAYERS.split()},
        **{f"tf.contrib.slim.{name}": f"{_FRAMEWORK}.{name}" for name in _FROM_FRAMEWORK.split()},
        **{
            f"{module}.{long}": f"{_LAYERS}.{short}"
            for module in (_LAYERS, "tf.contrib.slim")
            for long, short in _SYNONYMS.items()
        },
        **{
            f"{m}.{inner}": _LAYERS
            for m in (_LAYERS, "tf.contrib.slim")
            for inner in _INNER_MODULES
        },
        f"{_LAYERS}.python.layers": _LAYERS,
        f"{_FRAMEWORK}.python.ops": _FRAMEWORK,
        f"{_FRAMEWORK}.variables": _FRAMEWORK,
        "tf.contrib.slim.python.slim": "tf.contrib.slim",
        "tf.contrib.slim.create_global_step": "tf.train.create_global_step",
        "tf.contrib.slim.variable_scope": "tf.python.ops.variable_scope",
    }
)

Model = Callable[[Call], Value]


def _scoped(parts: Mapping[str, str], module: str = _LAYERS) -> Callable[[Model], Model]:
    """Model functions that take defaults from `arg_scope`, as if those were written at the call."""

    def register(model: Model) -> Model:
        @in_each_open_scope
        def with_defaults(call: Call) -> Value:
            call.keeps_state = True
            if added := scoped_arguments(call):
                return call.forward(External(call.name), [*call.arguments, *added])
            result = model(call)
            return (
                collect_output(call, call["outputs_collections"], result)
                if isinstance(result, Node)
                else result
            )

        rule.support({f"{module}.{name}": part for name, part in parts.items()})(with_defaults)
        return model

    return register


def _output(call: Call, traits: Trait = Trait.NONE) -> Node:
    return call.tensor(traits, [*call.inputs(), *scope_tensors(call)])


def _refuse_scoped_regularizer(call: Call) -> None:
    """These layers left the regularizer of their variables to `model_variable`'s defaults."""
    scoped = scoped_arguments(call, External(f"{_FRAMEWORK}.model_variable"))
    if call.name.endswith("_norm") and any(given.keyword == "regularizer" for given in scoped):
        raise call.refuse(
            "The `regularizer` of an arg_scope for `model_variable` does not reach this layer. "
            "Give it to a variable scope instead."
        )


def _normalized(call: Call, tensor: Node) -> Node:
    if not call["normalizer_fn"] or call.is_dry_run:
        return tensor
    results = []
    for given in options(call["normalizer_params"] or NONE):
        content = call.read(given.cell) if isinstance(given, Container) else None
        entries = getattr(content, "known", ())
        named = {e.key.value: e.value for e in entries if isinstance(e.key, Const)}
        if len(named) < len(entries) or (content is None and given != NONE):
            raise call.refuse(
                "What `normalizer_params` holds is only known when the program runs. Write it "
                "out as a dict."
            )
        results.append(through(call, call["normalizer_fn"], tensor, **named))
    return call.tensor(inputs=results)


_CONVOLUTIONS = "conv1d conv2d conv3d conv2d_transpose conv3d_transpose separable_conv2d".split()
_CONVOLUTIONS += ["conv2d_in_plane"]


@_scoped(
    {
        **{name: f"slim_{name}" for name in (*_CONVOLUTIONS, "convolution", "bias_add")},
        **{name: name for name in ("fully_connected", "layer_norm", "instance_norm", "group_norm")},
    }
)
def layer(call: Call) -> Value:
    _refuse_scoped_regularizer(call)
    uses_store(call)
    check_regularizers(call)
    return through(call, call["activation_fn"], _normalized(call, _output(call, Trait.VARYING)))


@rule.call(f"{_LAYERS}.linear", f"{_LAYERS}.relu", parameters="*args, **kwargs")
def fixed_activation(call: Call) -> Value:
    call.rename("support.fully_connected")
    arguments = list(call.arguments)
    if "activation_fn" not in call.bound:
        is_linear = call.name.endswith("linear")
        call.add("activation_fn", "None" if is_linear else "tf.nn.relu")
        arguments.append(Argument(NONE, "activation_fn"))
    return call.forward(External(f"{_LAYERS}.fully_connected"), arguments)


@_scoped({"batch_norm": "slim_batch_norm"})
def batch_norm(call: Call) -> Value:
    _refuse_scoped_regularizer(call)
    uses_store(call)
    given = call.bound.get("updates_collections", Argument(Const("update_ops"))).value
    trains = call.constant("is_training", True) is not False
    # Without a collection, computing the output is what moves the averages.
    at_once = Trait.EFFECT if trains and NONE in options(given) else Trait.NONE
    output = _output(call, Trait.VARYING | at_once)
    for option in options(given) if trains else ():
        for key in call.items(option).every() if isinstance(option, Container) else [option]:
            if key != NONE:
                update = call.node(Role.OP, inputs=[output])
                collect(call, key.value if isinstance(key, Const) else key, update)
    return through(call, call["activation_fn"], output)


@_scoped({"dropout": "slim_dropout"})
def dropout(call: Call) -> Value:
    return _output(call, Trait.NONE if call.constant("is_training") is False else Trait.RANDOM)


@_scoped(
    {
        **{name: f"slim_{name}" for name in ("max_pool2d", "avg_pool2d", "flatten", "softmax")},
        **{name: f"slim_{name}" for name in ("max_pool3d", "avg_pool3d")},
        "one_hot_encoding": "one_hot_encoding",
    }
)
def without_variables(call: Call) -> Value:
    return _output(call)


@rule.support({f"{_LAYERS}.embed_sequence": "embed_sequence"})
def embed_sequence(call: Call) -> Value:
    uses_store(call)
    check_regularizers(call)
    return call.tensor(Trait.VARYING | Trait.GATHERS)


@rule.support({f"{_LAYERS}.repeat": "slim_repeat", f"{_LAYERS}.stack": "slim_stack"})
def chain(call: Call) -> Value:
    uses_store(call)
    start = call.tensor()
    if call.is_dry_run:
        return start
    own = ("inputs", "repetitions", "layer", "stack_args", "scope")
    more = [Argument(a.value, a.keyword) for a in call.arguments[3:] if a.keyword not in own]
    more.append(Argument(call.opaque(), "scope"))
    rows = call.items(call["stack_args"] or NONE).every() if call["stack_args"] else [None]

    def apply(row: Value | None) -> Value:
        values = call.items(row).every() if isinstance(row, Container) else [row] if row else []
        return call.forward(call["layer"] or NONE, [*map(Argument, (start, *values)), *more])

    return call.tensor(inputs=[start, *map(apply, rows)])


_scoped({"variable": "slim_variable", "model_variable": "model_variable"}, _FRAMEWORK)(get_variable)


@rule.support(
    {
        f"{_FRAMEWORK}.get_variables": "slim_get_variables",
        f"{_FRAMEWORK}.get_variables_by_name": "get_variables_by_name",
        f"{_FRAMEWORK}.get_variables_by_suffix": "get_variables_by_suffix",
        f"{_FRAMEWORK}.get_local_variables": "get_local_variables",
        "tf.model_variables": "get_model_variables",
        "tf.moving_average_variables": "moving_average_variables",
        f"{_FRAMEWORK}.get_trainable_variables": "get_trainable_variables",
        f"{_FRAMEWORK}.get_model_variables": "get_model_variables",
        f"{_FRAMEWORK}.get_variables_to_restore": "get_variables_to_restore",
    }
)
def list_variables(call: Call) -> Value:
    uses_store(call)
    call.belongs_to_setup, call.suggested_name = True, "variables"
    if call.name.endswith(("get_variables", "restore", "_name", "_suffix")):
        lists_slots(call)
    return call.list_of(rest=some_variable(call, "trainable" not in call.name))


@rule.support({"tf.contrib.slim.model_analyzer.analyze_vars": "analyze_vars"})
def analyze_vars(call: Call) -> Value:
    uses_store(call)
    call.acts()
    return call.opaque()
