"""Follows an estimator's `input_fn` and `model_fn` through one mode."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

from tf2migrate.rule import (
    NONE,
    Call,
    Const,
    Container,
    Entry,
    Function,
    Handle,
    Lines,
    Node,
    Program,
    Trait,
    Unknown,
    Value,
    View,
    ancestors,
    maker_of,
    nodes_in,
    options,
)
from tf2migrate_rules.convert.data.layouts import UNSURE, element, entries_of, is_dataset, layout_of
from tf2migrate_rules.convert.graph.op_names import full_name
from tf2migrate_rules.convert.simplifying import simplify, written

RULE = "estimator"
MODES = {"TRAIN": "train", "EVAL": "eval", "PREDICT": "infer"}
FIELDS = ("mode", "predictions", "loss", "train_op", "eval_metric_ops", "export_outputs")
_UPDATES = ("Optimizer.minimize", "Optimizer.apply_gradients")


@dataclass
class _GlobalStep:
    counted_outside_training: list[ast.AST] = field(default_factory=list)


def offer(call: Call, function: Value | None, *first: Value, **offered: Value) -> Value:
    """Call a function with `first`, and with those of `offered` that it has parameters for."""

    def invoke(option: Value) -> Value:
        wanted = _open_parameters(call, option)
        return call.invoke(option, *first, **{n: offered[n] for n in offered if n in wanted})

    return call.each(function or NONE, invoke)


def _open_parameters(call: Call, function: Value) -> list[str]:
    """Those that a method's object, or a `functools.partial`, has not filled."""
    if isinstance(function, Function):
        return [p.arg for p in (*function.node.args.args, *function.node.args.kwonlyargs)]
    if not (inner := getattr(function, "function", None)):
        raise call.refuse("Give the Estimator a function of the program's own here.")
    fixed = [argument.keyword for argument in getattr(function, "arguments", ())]
    unnamed = fixed.count(None) if hasattr(function, "arguments") else 1
    return [name for name in _open_parameters(call, inner)[unnamed:] if name not in fixed]


def _input_layout(call: Call, given: Value | None, settings: dict[str, Value]) -> object:
    if getattr(given, "kind", "") == "NumpyInput":
        return getattr(given, "info", {})["layout"]
    result = offer(call, given, **settings)
    if not all(map(is_dataset, options(result))):
        return_the_dataset(call, result)
    return layout_of(result, call)


def return_the_dataset(call: Call, result: Value) -> None:
    """An `input_fn` that ends by drawing from a one-shot iterator returns its dataset instead."""
    draws = [node.call for node in ancestors(nodes_in(result)) if node.iterator]
    draw = draws[0] if len(draws) == 1 else None
    iterator = draw.receiver if draw else None
    is_plain = (
        isinstance(iterator, Handle) and iterator.info.get("one_shot") and iterator.call.receiver
    )
    if not draw or not is_plain or draw.site.frame.result is not result or not _is_returned(draw):
        raise call.refuse("This `input_fn` returns tensors. Make it return a `tf.data.Dataset`.")

    def write(program: Program, _: Call) -> None:
        editor, statement = program.editor(draw.site.frame), draw.site.action.statement
        for each in (draw.owner.call, draw):
            editor.replace(each.site.node, partial(editor.render, written(each, "self")))
        if isinstance(statement, ast.Assign) and statement.value is draw.site.node:

            def lines(view: View) -> Lines:
                return editor.to_lines(f"return {editor.render(draw.site.node, view)}", statement)

            editor.rewrite(statement, lines)
            editor.remove(editor.siblings(statement)[-1])

    draw.rule = RULE
    simplify(draw, write)


def _is_returned(draw: Call) -> bool:
    """Whether a function ends with `return CALL`, or with `a, b = CALL` and `return a, b`."""
    match getattr(draw.site.frame.node, "body", None):
        case [
            *_,
            ast.Assign(targets=[target], value=value),
            ast.Return(value=ast.expr() as result),
        ] if value is draw.site.node:
            return ast.unparse(target) == ast.unparse(result)
        case [*_, ast.Return(value=value)]:
            return value is draw.site.node
        case body:
            return body is draw.site.node


def follow(call: Call, mode: str, estimator: Value | None, asked: Call) -> Value:
    """Follow one mode of an estimator, with the `input_fn` and the `hooks` of `asked`."""
    assert isinstance(estimator, Handle)
    made = estimator.call
    settings, first = settings_for(call, mode, estimator), len(call.trace.nodes)
    with call.in_new_graph():
        features, labels = batch_of(call, _input_layout(call, asked["input_fn"], settings))
        labels = NONE if mode == "infer" else labels
        result = follow_step(
            call,
            mode,
            lambda: offer(call, made["model_fn"], features=features, labels=labels, **settings),
        )
    _check_hooks(asked, mode, call.trace.nodes[first:])
    return result


def _check_hooks(asked: Call, mode: str, nodes: list[Node]) -> None:
    """The traced step has the names that ops outside all scopes asked for."""
    plain = (node for node in nodes if node.call and node.call.entry.get("v2"))
    names = {name for node in plain if "/" not in (name := full_name(node) or "/")}
    lists = (asked.items(one) for one in options(asked["hooks"] or NONE) if one != NONE)
    for hook in (one for items in lists for item in items.every() for one in options(item)):
        info = getattr(hook, "info", {})
        made = getattr(maker_of(hook), "name", "")
        is_of_training = "names" in info or made.endswith("AtStepHook")
        if not made.endswith("DebugHook") and not (is_of_training and mode == "train"):
            raise asked.refuse(
                "Of an Estimator's hooks, only StopAtStepHook and a LoggingTensorHook that is "
                "given names convert, and only in training. Take the others out."
            )
        for name in info.get("names", ()):
            if str(name).removesuffix(":0") not in names:
                raise asked.refuse(
                    f"No op is known to be called {name}. Make one with `tf.identity(tensor, "
                    "name=...)` in the `model_fn`, outside all scopes."
                )


def settings_for(call: Call, mode: str, estimator: Value | None = None) -> dict[str, Value]:
    """What an estimator offers to its `input_fn` and its `model_fn`."""
    owner = estimator if isinstance(estimator, Handle) else call.owner
    info, params = owner.info, owner.call["params"] or call.dict_of()
    if info["added_params"] and isinstance(params, Container):
        added = (Entry(Const(name), Unknown(scalar=True)) for name in info["added_params"])
        params = call.dict_of((*entries_of(params), *added))
    return {"mode": Const(mode), "params": params, "config": Unknown()}


def batch_of(call: Call, layout: object) -> tuple[Value, Value]:
    """Features and labels."""
    parts = layout if isinstance(layout, tuple) else (layout, UNSURE)
    features, labels = (
        element(call, part, lambda t: call.tensor(t | Trait.VARYING, ())) for part in parts[:2]
    )
    return features, labels


def follow_step(call: Call, mode: str, build: Callable[[], Value]) -> Value:
    """Follow `build`, which calls the `model_fn`, as one step."""
    trace = call.trace
    first_node, first_call = len(trace.nodes), len(trace.calls)
    with call.state.changed(in_step=True):
        result = build()
    specs = [call.items(o).known for o in options(result) if getattr(o, "fields", ()) == FIELDS]
    if len(specs) != len(options(result)):
        raise call.refuse(
            "The `model_fn` may return something other than an EstimatorSpec. End each branch "
            "with `return tf.estimator.EstimatorSpec(...)`."
        )
    nodes, calls = trace.nodes[first_node:], trace.calls[first_call:]
    for items in specs:
        call.later(partial(_check_step, call, mode, dict(zip(FIELDS, items, strict=True)), nodes))
    for inner in calls:
        if inner.name.startswith("Optimizer."):
            _use_tape(inner)
        elif _counts_steps(inner):
            _count_in_training(inner, mode)
        elif inner.name.endswith(("placeholder", "placeholder_with_default", "get_next")):
            raise inner.refuse("A `model_fn` has no input but its features and labels. Use those.")
    call.acts()
    return call.opaque(array=True)


def _check_step(call: Call, mode: str, given: dict[str, Value], nodes: list[Node]) -> None:
    """The whole `model_fn` runs in each step, so it may do nothing that TF1 left out."""
    fetched = {"train": ("loss", "train_op"), "eval": ("loss", "eval_metric_ops")}.get(
        mode, ("predictions",)
    )
    needed = ancestors(node for name in fetched for node in nodes_in(given[name]))
    for node in nodes:
        is_gated = node.symbol == "RunningMetric.update" or (
            node.symbol in _UPDATES and mode != "train"
        )
        is_gated |= node.has(Trait.STEP_COLLECTION) and not node.inputs  # No update ops.
        if mode != "train" and _counts_steps(node.call):
            if node in needed:
                raise node.site.refuse(
                    f"This counts a step in the mode {mode!r}. Take it out.", RULE
                )
            continue
        if node.has(Trait.EFFECT) and node not in needed and not is_gated:
            raise node.site.refuse(
                f"This is built in the mode {mode!r}, but did not run in it. Put it under a test "
                "of `mode`.",
                RULE,
            )
    if mode != "eval":
        _spare_metrics(call, nodes, needed)
    metrics = given["eval_metric_ops"]
    tables = options(metrics) if mode == "eval" else ()
    for entry in (entry for table in tables for entry in entries_of(table)):
        pair = entry.value.content() if isinstance(entry.value, Container) else None
        symbols = [getattr(item, "symbol", "") for item in getattr(pair, "known", ())]
        if symbols != ["RunningMetric.result", "RunningMetric.update"]:
            raise call.refuse("Give `eval_metric_ops` the pairs from `tf.metrics` as they are.")


def _spare_metrics(call: Call, nodes: list[Node], needed: Iterable[Node]) -> None:
    """TF1 ran the updates in `eval_metric_ops` only to evaluate."""
    used = {*needed, *(need for node in call.trace.nodes for need in node.inputs)}
    places = {node.site.node for node in used}
    for node in nodes:
        if node.symbol == "RunningMetric.update" and node.site.node not in places:
            for other in call.trace.calls:
                if other.site.node is node.site.node:
                    other.wrap("support.in_evaluation(lambda: {})")


def _counts_steps(call: Call | None) -> bool:
    target = call["ref"] if call and call.name == "tf.assign_add" else None
    return isinstance(target, Node) and target.symbol.endswith("_global_step")


def _count_in_training(call: Call, mode: str) -> None:
    """A `train_op` may advance the global step by hand, and be built in every mode."""
    places = call.trace.state(_GlobalStep).counted_outside_training
    places += [call.site.node] * (mode != "train")

    def spell() -> None:
        if call.site.node in places:
            call.replace("{ref}.assign_add(support.steps_in_training({value}))")

    call.later(spell)


def _use_tape(call: Call) -> None:
    """Spell an optimizer's method for the Estimator's tape, rather than for a planned step's."""
    method = call.name.rpartition(".")[2]
    forms = {
        "minimize": ("minimize_in_training({self}, {loss}", ("global_step", "var_list")),
        "compute_gradients": ("gradients_in_training({loss}", ("var_list",)),
        "apply_gradients": ("apply_in_training({self}, {grads_and_vars}", ("global_step",)),
    }
    if method not in forms or call["grad_loss"]:
        raise call.refuse(
            "This use of an optimizer has no rewrite inside a `model_fn`. Use `minimize`, or "
            "`compute_gradients` and `apply_gradients`."
        )
    head, names = forms[method]
    text = "".join(f", {name}={{{name}}}" for name in names if name in call.bound)
    call.deferred = [lambda: call.replace(f"support.{head}{text})")]
