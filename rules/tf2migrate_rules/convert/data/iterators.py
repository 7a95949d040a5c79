"""One-shot, initializable, reinitializable and feedable iterators."""

import ast
from dataclasses import dataclass, field
from typing import Any

from tf2migrate.rule import (
    NONE,
    Call,
    Example,
    Handle,
    Node,
    Program,
    Role,
    Rule,
    Trait,
    Value,
    ancestors,
    is_path,
    nodes_in,
)
from tf2migrate_rules.convert.data.layouts import (
    UNSURE,
    described,
    element,
    layout_of,
    stays_in_setup,
)
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    companion,
    editor_at,
    is_read_from,
    simplify,
    surround,
    target_of,
    written,
)

rule = Rule(
    "iterators",
    "An iterator is made in setup, and each step that needs an element draws one.",
    """
    Every kind becomes the support file's `DatasetIterator`. Unlike `iter(dataset)`, it can start
    again after the steps that read it were traced, and the step that meets the end of the data
    raises `tf.errors.OutOfRangeError` without advancing the optimizer or the global step.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            dataset = tf.data.Dataset.range(6).batch(2)
            iterator = dataset.make_one_shot_iterator()
            total = tf.reduce_sum(iterator.get_next())
            with tf.Session() as sess:
                for _ in range(3):
                    print(sess.run(total))
            """,
            """
            import tensorflow as tf
            from tf2_support import DatasetIterator

            dataset = tf.data.Dataset.range(6).batch(2)
            iterator = DatasetIterator(dataset)


            @tf.function(autograph=False)
            def total_step():
                return tf.reduce_sum(iterator.get_next())


            for _ in range(3):
                print(total_step().numpy())
            """,
        )
    ],
)
rule.check(apply_simplifications)
rule.alias({"tf.contrib.data.Iterator": "tf.data.Iterator"})


@dataclass
class _Initializers:
    named: list[ast.AST] = field(default_factory=list)  # The iterators that have one.


def _iterator(call: Call, layout: object, **info: Any) -> Handle:
    stays_in_setup(call)
    call.suggested_name = "iterator"
    return call.handle("Iterator", layout=layout, **info)


def _dataset_of(call: Call) -> tuple[Value, str]:
    """The dataset of a method or of its function form, and its field in a spelling."""
    return (call.receiver, "{self}") if call.receiver else (call["dataset"] or NONE, "{dataset}")


@rule.call("Tensor.make_one_shot_iterator", parameters="")
@rule.call("tf.data.make_one_shot_iterator")
def one_shot(call: Call) -> Value:
    dataset, text = _dataset_of(call)
    iterator = _iterator(call, layout_of(dataset, call), one_shot=True)

    def spell() -> None:
        if any(n.role in (Role.PLACEHOLDER, Role.VARIABLE) for n in ancestors(nodes_in(dataset))):
            raise call.refuse(
                "This input pipeline starts by itself, but depends on a placeholder or a variable. "
                "Give it plain values, or use an initializable iterator."
            )
        call.replace(f"support.DatasetIterator({text})")

    call.later(spell)
    return iterator


@rule.call("Tensor.make_initializable_iterator", parameters="shared_name")
@rule.call("tf.data.make_initializable_iterator")
def initializable(call: Call) -> Value:
    dataset, text = _dataset_of(call)
    call.inspect(dataset, "shape")

    def spell() -> None:
        given = f"element_spec={text}.element_spec" if _is_per_step(call, dataset) else text
        call.replace(f"support.DatasetIterator({given})")

    call.later(spell)
    return _iterator(call, layout_of(dataset, call), dataset=dataset)


def _is_per_step(call: Call, dataset: Value) -> bool:
    return any(node in call.trace.facts.per_step for node in nodes_in(dataset))


@rule.call(
    "tf.data.Iterator.from_structure",
    parameters="output_types, output_shapes, shared_name",
    reference="support.DatasetIterator.from_structure",
)
def from_structure(call: Call) -> Value:
    call.drop("shared_name")
    return _iterator(call, layout_of(call["output_types"], call))


def _start(call: Call, dataset: Value) -> Node:
    for node in ancestors(nodes_in(dataset)):
        if node.is_seeded:
            node.traits |= Trait.VARYING  # Built anew, it repeats its order, as it did in TF1.
    call.suggested_name, call.suggested_action = "restart", "restart_input"
    return call.node(Role.OP, Trait.EFFECT, [dataset])


@rule.attribute("Iterator.initializer")
def initializer(call: Call) -> Value:
    if not (dataset := getattr(call.receiver, "info", {}).get("dataset")):
        raise call.refuse("This iterator has no dataset of its own. Use `make_initializer`.")

    made = call.owner.call
    is_fed = any(node.role is Role.PLACEHOLDER for node in ancestors(nodes_in(dataset)))
    source = made.source_of("self" if made.receiver else "dataset")
    if is_fed and source and is_path(source) and is_read_from(call, made):
        simplify(call, lambda program, _: _name_initializer(program, call, made, source))

    def spell() -> None:
        is_built = _is_per_step(call, dataset)
        call.extra_inputs = {"dataset": dataset} if is_built else {}
        call.replace("{self}.initialize({dataset})" if is_built else "{self}.initialize()")

    call.later(spell)
    return _start(call, dataset)


def _name_initializer(program: Program, use: Call, made: Call, dataset: ast.expr) -> None:
    """Make the op once, beside the iterator, so that all its runs share one step."""
    editor, target = editor_at(program, made.site), target_of(made)
    assert target
    if made.site.node not in (named := program.trace.state(_Initializers).named):
        named.append(made.site.node)
        name = companion(editor, target, "restart")
        line = f"{name} = {ast.unparse(target)}.make_initializer({ast.unparse(dataset)})"
        surround(editor, made.site.action.statement, after=lambda _: [line])
    editor = editor_at(program, use.site)
    editor.replace(use.site.node, companion(editor, written(use, "self"), "restart"))


@rule.call("Iterator.make_initializer", parameters="dataset, name")
def make_initializer(call: Call) -> Value:
    call.replace("{self}.initialize({dataset})")
    return _start(call, call["dataset"] or NONE)


@rule.call("Iterator.get_next", "Tensor.get_next", parameters="name")
def get_next(call: Call) -> Value:
    call.drop("name")
    call.suggested_name, call.suggested_action = "batch", "next_batch"
    if call.state.control:
        raise call.refuse("This draws input under control dependencies. Draw it before the block.")
    info = getattr(call.receiver, "info", {})
    layout = info.get("layout", UNSURE)
    nests = isinstance(layout, tuple | dict)
    unsure = Trait.STRUCTURED if layout == UNSURE else Trait.NONE
    drawn = call.tensor(Trait.EFFECT | Trait.NO_GRADIENT | unsure, [call.receiver])
    drawn.iterator = call.receiver
    return element(call, layout, lambda traits: call.tensor(traits, [drawn])) if nests else drawn


@rule.attribute("Iterator.output_types", "Iterator.output_shapes")
def description(call: Call) -> Value:
    call.replace(f"support.element_{call.name.rpartition('_')[2]}({{self}})")
    return described(call, call.owner.info["layout"])


@rule.call("Iterator.string_handle", parameters="name")
def string_handle(call: Call) -> Value:
    call.drop("name")
    return call.tensor()


@rule.call(
    "tf.data.Iterator.from_string_handle",
    parameters="string_handle, output_types, output_shapes",
    reference="support.DatasetIterator.from_string_handle",
)
def from_string_handle(call: Call) -> Value:
    chosen = call.tensor(Trait.VARYING, [call["string_handle"]])
    chosen.layout = layout_of(call["output_types"], call)
    return chosen


@rule.check
def one_session_each(program: Program) -> None:
    """In TF1 a one-shot iterator began again in each session."""
    readers: dict[Handle, Handle] = {}
    if not any(node.iterator for node in program.trace.nodes):
        return
    for run in program.trace.runs:
        session = run.call.receiver
        for node in ancestors(nodes_in(run.fetches, run.site.time)):
            iterator = node.iterator
            if not isinstance(session, Handle) or not isinstance(iterator, Handle):
                continue
            if session.call.name == "tf.get_default_session":
                continue
            first = readers.setdefault(iterator, session)
            taken = dict(first.born.guards)
            is_rival = any(taken.get(fork, way) != way for fork, way in session.born.guards)
            again = session.born.repeated and not iterator.born.repeated
            if iterator.info.get("one_shot") and (again or not (first is session or is_rival)):
                raise run.site.refuse(
                    "Several sessions read this input, and TF1 started it again for each. Use an "
                    "initializable iterator, and run its initializer in each session.",
                    rule.id,
                )
