"""Input producers, readers and `tf.train.batch` become a tf.data pipeline and its iterator."""

import ast
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile

from tf2migrate.rule import (
    NONE,
    Call,
    Container,
    Editor,
    Example,
    Handle,
    Node,
    Program,
    Role,
    Rule,
    Trait,
    Value,
    View,
    ancestors,
    either,
    in_order,
    nodes_in,
)
from tf2migrate_rules.convert.data.example_code import NoFunctionForm, Stage, as_tuple, write_stage
from tf2migrate_rules.convert.data.layouts import DENSE, dataset, element, is_dataset, layout_of
from tf2migrate_rules.convert.data.queue_threads import example_layout, write_batcher
from tf2migrate_rules.convert.data.queues import read_from_queue
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    call_node,
    editor_at,
    evaluations,
    give_up,
    keywords,
    simplify,
    text_of,
    written,
)

rule = Rule(
    "queue-runners",
    "TF2 has no queue runners. The same input comes from tf.data.",
    """
    The statements between a read and its batching become a function for `Dataset.map`. Epochs,
    the order of unshuffled data, a dropped last batch and `OutOfRangeError` stay as they were.
    Where the statements cannot become one function, or a producer is shared, the program keeps
    real queues and threads: see `queue-threads`.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            rows = tf.train.slice_input_producer([[1.0, 2.0, 3.0]], shuffle=False)
            batch = tf.train.batch([rows[0] * 2], batch_size=2)
            with tf.Session() as sess:
                coord = tf.train.Coordinator()
                threads = tf.train.start_queue_runners(sess, coord)
                print(sess.run(batch), sess.run(batch))
                coord.request_stop()
                coord.join(threads)
            """,
            """
            import tensorflow as tf
            from tf2_support import DatasetIterator, batches, input_dataset

            examples = input_dataset(([1.0, 2.0, 3.0],), shuffle=False)


            def prepare_example(*rows):
                return rows[0] * 2


            examples = examples.map(prepare_example)
            iterator = DatasetIterator(batches(examples, batch_size=2))


            @tf.function(autograph=False)
            def batch_step():
                return iterator.get_next()


            coord = tf.train.Coordinator()
            threads = []
            print(batch_step().numpy(), batch_step().numpy())
            coord.request_stop()
            coord.join(threads)
            """,
        )
    ],
)
rule.check(apply_simplifications)

_NEXT = "{}.make_one_shot_iterator().get_next()"
_EPOCHS = ["num_epochs", "shuffle", "seed"]
_READERS = ("TextLineReader", "FixedLengthRecordReader", "TFRecordReader", "WholeFileReader")
_BATCHERS = {"batch": "batches", "shuffle_batch": "shuffled_batches"}


@dataclass
class Pipelines:
    queues_read: list[Value | None] = field(default_factory=list)
    batches: list[Call] = field(default_factory=list)
    producers: list[Call] = field(default_factory=list)
    needs_queues: bool = False  # A producer is used as only a real queue can be.
    stages_written: list[tuple[Editor, ast.AST, str]] = field(default_factory=list)


@rule.call("tf.train.Coordinator", reference="tf.train.Coordinator")
def coordinator(call: Call) -> Value:
    call.acts()
    return call.opaque()


@rule.call("tf.train.Features", reference="tf.train.Features", parameters="**kwargs")
def features(call: Call) -> Value:
    return call.opaque()


@rule.call("tf.train.string_input_producer", "tf.train.range_input_producer")
def producer(call: Call) -> Value:
    call.rename("support.input_dataset")
    call.change("string_tensor", keyword="tensors" if _by_keyword(call, "string_tensor") else None)
    call.change("limit", "tf.range({})", "tensors" if _by_keyword(call, "limit") else None)
    call.drop("capacity", "shared_name", "name", "cancel_op")
    call.trace.state(Pipelines).producers.append(call)
    return dataset(call, DENSE)


def _needs_real_queue(call: Call) -> None:
    pipelines = call.trace.state(Pipelines)
    if not pipelines.producers:
        raise give_up(
            call, "Which queue this is, is only known when the program runs. Keep it in a name."
        )
    pipelines.needs_queues = True


def _write_producers(program: Program) -> None:
    for call in program.trace.state(Pipelines).producers:
        editor = editor_at(program, call.site)
        editor.replace(call.site.node, partial(_queue_of_rows, editor, call))


def _queue_of_rows(editor: Editor, call: Call, view: View) -> str:
    rows = text_of(editor, written(call, call.positional[0]), view)
    rows = f"{editor.code('tf.range')}({rows})" if "limit" in call.bound else rows
    given = [rows, *keywords(editor, call, [*_EPOCHS, "capacity"], view)]
    return f"{editor.code('support.input_queue')}({', '.join(given)})"


@rule.call("Tensor.dequeue_many", "Tensor.dequeue_up_to", parameters="n, name")
def dequeue_batch(call: Call) -> Value:
    _needs_real_queue(call)
    simplify(call, _write_source)
    return call.tensor(Trait.EFFECT)


def _by_keyword(call: Call, name: str) -> bool:
    return name in call.bound and bool(call.bound[name].keyword)


@rule.support({f"tf.{name}": name for name in _READERS})
def reader(call: Call) -> Value:
    return call.handle("Reader")


def _example(call: Call, layout: object, queue: Value | None = None) -> Value:
    """One example from a queue, which is either batched or used as it is."""
    simplify(call, _write_source)
    pipelines = call.trace.state(Pipelines)
    if queue:
        if not is_dataset(queue) or queue in pipelines.queues_read or call["num_records"]:
            _needs_real_queue(call)
        pipelines.queues_read.append(queue)
    drawn = call.tensor(Trait.EFFECT, ())
    drawn.read_by = call
    return element(call, layout, lambda traits: call.tensor(traits, [drawn]))


@rule.call("Reader.read", parameters="queue, name")
@rule.call("Reader.read_up_to", parameters="queue, num_records, name")
def read(call: Call) -> Value:
    if isinstance(call["queue"], Handle):
        return read_from_queue(call)
    return _example(call, (DENSE, DENSE), call["queue"] or NONE)


@rule.call("Tensor.dequeue", parameters="name")
def dequeue(call: Call) -> Value:
    return _example(call, DENSE, call.receiver)


@rule.call("tf.train.slice_input_producer")
def slices(call: Call) -> Value:
    return _example(call, layout_of(call["tensor_list"], call, lists_nest=True))


def _batched_from(call: Call) -> list[Call]:
    needs = ancestors(nodes_in(call["tensors"], call.site.time))
    return [node.read_by for node in in_order(needs) if node.read_by]


@rule.call(*(f"tf.train.{name}{join}" for name in _BATCHERS for join in ("", "_join")))
def batch(call: Call) -> Value:
    simplify(call, _write_batcher)
    call.trace.state(Pipelines).batches.append(call)
    joined = call.items(given).every() if (given := call["tensors_list"]) else ()
    layout = example_layout(call, either(joined) if joined else call["tensors"])
    return element(call, layout, lambda traits: call.tensor(traits | Trait.VARYING, ()))


def _fits_datasets(program: Program) -> bool:
    """Whether every batcher has a form in tf.data, which is found by trying to write it."""
    pipelines = program.trace.state(Pipelines)
    trial = replace(program, editors={p: Editor(e.source) for p, e in program.editors.items()})
    batched = _batched_reads(program)
    is_mixed = any(len({e in batched for e in evaluations(read)}) > 1 for read in batched)
    if pipelines.needs_queues or is_mixed:
        return False
    try:
        for call in {made.site.node: made for made in pipelines.batches}.values():
            _write_batch(trial, call)
    except NoFunctionForm:
        return False
    return True


def _batched_reads(program: Program) -> set[Call]:
    return {read for one in program.trace.state(Pipelines).batches for read in _batched_from(one)}


def is_batched_as_dataset(program: Program, read: Call) -> bool:
    return program.cached(_fits_datasets) and read in _batched_reads(program)


def _write_batcher(program: Program, call: Call) -> None:
    (_write_batch if program.cached(_fits_datasets) else write_batcher)(program, call)


def _write_source(program: Program, call: Call) -> None:
    """Make the read give a dataset, or where nothing batches it, that dataset's next element."""
    editor, node = editor_at(program, call.site), call_node(call)

    def rows(view: View) -> str:
        given = _tuple_template(written(call, "tensor_list"))
        tensors = given.format(editor.written(written(call, "tensor_list"), view))
        arguments = [as_tuple(tensors), *keywords(editor, call, _EPOCHS, view)]
        return editor.code("support.input_dataset(") + ", ".join(arguments) + ")"

    if program.trace.state(Pipelines).needs_queues and not call["tensor_list"]:
        return _write_producers(program)
    if call.name == "Reader.read":
        editor.replace(node.func, lambda v: text_of(editor, written(call, "self"), v) + ".records")
    elif call.name == "Tensor.dequeue":
        editor.replace(node, lambda view: text_of(editor, written(call, "self"), view))
    else:
        editor.replace(node, rows)
    if not is_batched_as_dataset(program, call):
        editor.wrap(node, _NEXT)


def _tuple_template(node: ast.expr) -> str:
    """tf.data would stack a list."""
    return "{}" if isinstance(node, ast.Tuple | ast.List) else "tuple({})"


def _write_batch(program: Program, call: Call) -> None:
    if not call.source_of("tensors") or not call.is_named_at_call:
        raise NoFunctionForm("the tensors are not written at the call")
    editor, tensors = editor_at(program, call.site), written(call, "tensors")
    layout = layout_of(call["tensors"], call, lists_nest=True)
    is_single = isinstance(layout, tuple) and len(layout) == 1
    is_dict = isinstance(call["tensors"], Container) and call["tensors"].kind == "dict"
    done = program.trace.state(Pipelines).stages_written
    for evaluation in evaluations(call):
        stages, per_example = _stages(evaluation)
        if is_single and len(getattr(tensors, "elts", [])) == 1:
            stages[-1].result = tensors.elts[0]  # type: ignore[attr-defined]
        else:
            stages[-1].template = (
                "{}[0]" if is_single else "{}" if is_dict else _tuple_template(tensors)
            )
        stages[-1].uses = [c.args[0] if c.args else tensors for c in _twins(program, call)]
        for stage in stages:
            ends = [end for by, start, end in done if by is editor and start is stage.start.node]
            if not ends:
                done.append((editor, stage.start.node, ast.dump(stage.result)))
                write_stage(program, stage, per_example)
            elif ends != [ast.dump(stage.result)]:
                raise NoFunctionForm("one read feeds several batchers")
    for node in _twins(program, call):
        if node not in editor.expressions and node not in editor.wrappers:
            name = call.name if node is call.site.node else ast.unparse(node.func)
            editor.replace(node.func, editor.code(f"support.{_BATCHERS[name.rpartition('.')[2]]}"))
            unpacked = isinstance(getattr(editor.parents[node], "targets", [None])[0], ast.Tuple)
            editor.wrap(node, _NEXT if unpacked or is_single or is_dict else f"list({_NEXT})")


def _twins(program: Program, call: Call) -> list[ast.Call]:
    """The call, and those that batch the same tensors in other branches of an `if` around it."""
    editor, tensors = program.editor(call.site.frame), ast.dump(written(call, "tensors"))
    choice = editor.parents[call.site.action.statement]
    twins = [
        node
        for node in (ast.walk(choice) if isinstance(choice, ast.If) else ())
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _BATCHERS
        if node.args and ast.dump(node.args[0]) == tensors
    ]
    return list(dict.fromkeys([call_node(call), *twins]))


def _stages(call: Call) -> tuple[list[Stage], set[Node]]:
    """One stage for each function from the read out to the batching, and the nodes in them."""
    needs = ancestors(nodes_in(call["tensors"], call.site.time))
    inputs = [node for node in needs if node.iterator or node.read_by]
    if len(inputs) != 1 or not (source := inputs[0].read_by):
        raise NoFunctionForm("the examples do not come from exactly one read")
    given = [node for each in call.arguments for node in nodes_in(each.value, call.site.time)]
    if any(node.role in (Role.VARIABLE, Role.PLACEHOLDER) for node in ancestors(given)):
        raise NoFunctionForm("the batches depend on a variable or a placeholder")
    per_example: set[Node] = set()
    end = call.site.frame.end or call.trace.clock
    for node in takewhile(lambda node: node.site.time <= end, call.trace.nodes):
        draws = node in needs and node.has(Trait.RANDOM | Trait.EFFECT)
        if draws and node.site.time < source.site.time:
            raise NoFunctionForm("each example makes a draw from before the read")
        if draws or not per_example.isdisjoint(node.inputs):
            per_example.add(node)
    stages: list[Stage] = []
    example = source.result
    for site in source.site.callers():
        if site.frame is call.site.frame:
            return [*stages, Stage(site, example, written(call, "tensors"), "{}", [])], per_example
        last = [a.statement for a in call.trace.actions if a.frame is site.frame]
        returns = {s for s in last if isinstance(s, ast.Return)}
        result, example_in = site.frame.result, example
        if len(returns) != 1 or not (value := returns.pop().value) or not nodes_in(result):
            break
        example = result or NONE
        if value is not site.node:
            stages.append(Stage(site, example_in, value, "{}", [value]))
    raise NoFunctionForm("the examples come through an object or an argument")


@rule.call("tf2_support.input_dataset", reference="support.input_dataset")
def rows(call: Call) -> Value:
    return dataset(call, layout_of(call["tensors"], call))


@rule.call("Reader.records", parameters="queue, name")
def records(call: Call) -> Value:
    if not is_dataset(call["queue"]):
        raise call.refuse("This queue is shared between readers. Give each a producer of its own.")
    call.trace.state(Pipelines).queues_read.append(call["queue"])
    return dataset(call, (DENSE, DENSE))


def batched(call: Call) -> Value:
    call.change("tensors", keyword="examples")
    return dataset(call, layout_of(call["tensors"] or call.arguments[0].value, call))


for _name in _BATCHERS.values():
    rule.call(f"tf2_support.{_name}", reference=f"support.{_name}", parameters="*args, **kwargs")(
        batched
    )
