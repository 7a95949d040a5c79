"""Python functions inside the graph, and `tf.custom_gradient`."""

import ast
from dataclasses import dataclass, field
from functools import partial

from tf2migrate.rule import (
    NONE,
    Argument,
    Call,
    Container,
    Example,
    External,
    Function,
    Instance,
    Items,
    Role,
    Rule,
    Trait,
    Unknown,
    Value,
    ancestors,
    either,
    nodes_in,
    options,
)

rule = Rule(
    "py-func",
    "`tf.py_func` is `tf.numpy_function` in TF2.",
    """
    The function still runs once in each step that needs its result, and in no other step.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [3])
            middle = tf.py_func(np.median, [x], tf.float32)
            with tf.Session() as sess:
                print(sess.run(middle, {x: [1.0, 7.0, 2.5]}))
            """,
            """
            import numpy as np
            import tensorflow as tf

            x = tf.TensorSpec([3], tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def middle_step(x):
                return tf.numpy_function(np.median, [x], tf.float32)


            print(middle_step([1.0, 7.0, 2.5]).numpy())
            """,
        )
    ],
)

_CHANGING = "add append clear extend insert pop remove setdefault update".split()


@dataclass
class _Callbacks:
    # With function and inputs.
    made: list[tuple[Call, Value, Items]] = field(default_factory=list)


def _python_op(call: Call, traits: Trait) -> Value:
    """The function runs with each step, so none of it is setup work."""
    traits |= Trait.VARYING if call.constant("stateful") is False else Trait.EFFECT
    if function := call["func"]:
        given = call.items(call["inp"] or call.list_of())
        call.trace.state(_Callbacks).made.append((call, function, given))
    types = call["Tout"]
    if not isinstance(types, Container):
        return call.tensor(traits, [call["inp"]])
    items = call.items(types)
    if not items.every():
        return call.node(Role.OP, traits, [call["inp"]])
    results = call.tensor(traits | Trait.STRUCTURED, [call["inp"]])
    if items.rest:
        return results
    return call.list_of([call.tensor(inputs=[results]) for _ in items.known])


def _computes_eagerly(function: Value) -> bool:
    """Such a function is TF2 code already, and its tensors are no part of the graph."""
    function = getattr(function, "function", function)
    if not isinstance(function, Function):
        return False
    names = {node.id for node in ast.walk(function.node) if isinstance(node, ast.Name)}
    cells = (cell for name, cell in function.closure.module().cells.items() if name in names)
    values = (cell.current.value for cell in cells if cell.current)
    return any(isinstance(v, External) and v.name.partition(".")[0] == "tf" for v in values)


def _note_changes(run: Call, callback: Value) -> Value:
    """Such a function is not followed, but its text shows which outer state it may change."""
    function = getattr(callback, "function", callback)
    assert isinstance(function, Function)
    nodes = list(ast.walk(function.node))
    outer = {name for n in nodes if isinstance(n, ast.Global | ast.Nonlocal) for name in n.names}
    own = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)} - outer
    parameters = [parameter.arg for parameter in function.node.args.args]
    cells = function.closure.module().cells | function.closure.cells

    def value_of(path: ast.expr) -> Value:
        match path:
            case ast.Name(name) if [name] == parameters[:1]:
                return getattr(callback, "receiver", NONE)
            case ast.Name(name) if name in cells.keys() - {*own, *parameters}:
                return write.value if (write := cells[name].current) else NONE
            case ast.Attribute(owner, name) if isinstance(found := value_of(owner), Instance):
                return run.get_attribute(found, name) if name in found.cells else NONE
        return NONE

    for name in sorted(outer & cells.keys()):
        run.write(cells[name], Unknown())
    for node in nodes:
        match node:
            case ast.Attribute(owner, name, ast.Store()) if isinstance(value_of(owner), Instance):
                run.set_attribute(value_of(owner), name, Unknown())
            case ast.Subscript(owner, _, ast.Store()):
                run.scramble(value_of(owner), Unknown())
            case ast.Call(ast.Attribute(owner, name)) if name in _CHANGING:
                run.scramble(value_of(owner), Unknown())
    return NONE


def run_callbacks(run: Call, fetches: Value) -> None:
    """Follow the functions that a run calls back, since they may read and change any state."""
    callbacks = run.trace.state(_Callbacks).made
    needed = {node.call for node in ancestors(nodes_in(fetches))} if callbacks else set()
    for call, function, given in list(callbacks):
        arrays = [Argument(call.opaque(array=True)) for _ in given.known]
        arrays += [Argument(call.opaque(array=True), "*")] if given.rest else []
        own = [option for option in options(function) if not isinstance(option, External | Unknown)]
        if own and call in needed:
            start = run.trace.clock
            follow = partial(run.forward, either(own), arrays)
            if _computes_eagerly(function):
                follow = partial(_note_changes, run, function)
            run.fork([follow, lambda: None])
            run.trace.facts.called_back.append((start, run.trace.clock))


@rule.call("tf.py_func", reference="tf.numpy_function")
def py_func(call: Call) -> Value:
    return _python_op(call, Trait.NO_GRADIENT)


@rule.call("tf.numpy_function", reference="tf.numpy_function", parameters="func, inp, Tout, name")
def numpy_function(call: Call) -> Value:
    call.name_arguments_from("name")
    return _python_op(call, Trait.NO_GRADIENT)


@rule.call("tf.py_function", reference="tf.py_function")
def py_function(call: Call) -> Value:
    return _python_op(call, Trait.NONE)


@rule.call("tf.custom_gradient", reference="tf.custom_gradient")
def custom_gradient(call: Call) -> Value:
    return call.handle("CustomGradient")


@rule.call("CustomGradient.__call__")
def call_with_custom_gradient(call: Call) -> Value:
    function = call.owner.call["f"] or NONE
    if isinstance(function, Function) and function.owner is None and function.closure.is_class:
        if call.builds_graph:
            raise call.refuse("The custom gradient is on a method. Make it a plain function.")
        return call.tensor(Trait.STRUCTURED | Trait.VARYING)
    pair = call.items(call.forward(function, call.arguments))
    if len(pair.known) != 2:
        return call.tensor(Trait.STRUCTURED | Trait.VARYING)
    result, gradient = pair.known
    outputs = call.items(result).known if isinstance(result, Container) else (result,)
    needs = [result, call.invoke(gradient, *outputs), *call.inputs()]
    if isinstance(result, Container):
        return call.list_of([call.tensor(inputs=needs) for _ in outputs])
    return call.tensor(inputs=needs)
