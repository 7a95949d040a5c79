"""Queue runners as threads that call steps, and batchers written out as a queue and its runner."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile

from tf2migrate.rule import (
    NONE,
    Call,
    Editor,
    Example,
    Handle,
    Lines,
    Program,
    Rule,
    Value,
    View,
    ancestors,
    is_path,
    nodes_in,
    options,
)
from tf2migrate_rules.convert.data import queues
from tf2migrate_rules.convert.data.layouts import DENSE, UNSURE, Layout, layout_of
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    editor_at,
    keywords,
    simplify,
    surround,
    text_of,
    written,
)

rule = Rule(
    "queue-threads",
    "TF2 has no queue runners. The support file's call a step over and over, in threads.",
    """
    A runner gets functions in the place of ops. It closes its queue when all its threads meet the
    end of their input, and reports an error to the coordinator. Without a coordinator, an error
    interrupts the main thread.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            count = tf.Variable(0)
            queue = tf.FIFOQueue(2, tf.int32)
            enqueue = queue.enqueue(tf.assign_add(count, 1) * 2)
            runner = tf.train.QueueRunner(queue, [enqueue])
            number = queue.dequeue()
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                coord = tf.train.Coordinator()
                threads = runner.create_threads(sess, coord, start=True)
                print(sess.run(number), sess.run(number))
                coord.request_stop()
                coord.join(threads)
            """,
            """
            import tensorflow as tf
            from tf2_support import FIFOQueue, QueueRunner, build, build_update, run_step

            count = tf.Variable(0)
            queue = FIFOQueue(2, tf.int32)
            enqueue = build_update(lambda: queue.enqueue(count.assign_add(1) * 2))
            runner = QueueRunner(queue, [lambda op=enqueue: run_step(op)])
            number = build(queue.dequeue)
            coord = tf.train.Coordinator()
            threads = runner.create_threads(coord=coord, start=True)
            print(run_step(number), run_step(number))
            coord.request_stop()
            coord.join(threads)
            """,
        )
    ],
)
rule.check(apply_simplifications)
rule.alias(
    {
        f"{module}.{name}": f"tf.train.{name}"
        for module in ("tf.train.queue_runner", "tf.python.training.queue_runner")
        for name in ("QueueRunner", "add_queue_runner", "start_queue_runners")
    }
)

_RUN = "tf.get_default_session().run"
_OPTIONS = """
    capacity min_after_dequeue seed enqueue_many shapes dynamic_pad allow_smaller_final_batch
""".split()


@dataclass
class _Runners:
    added: list[Handle] = field(default_factory=list)
    started: list[Handle] = field(default_factory=list)


def _before(program: Program, call: Call, make: Callable[[View], list[str]]) -> None:
    """Add statements before the one that holds the call, which must be sure to evaluate it."""
    editor, statement = editor_at(program, call.site), call.site.action.statement
    plain = (ast.Call, ast.keyword, ast.Tuple, ast.List, ast.Subscript, ast.Attribute)
    outer = takewhile(lambda node: node is not statement, editor.ancestry(call.site.node))
    is_simple = isinstance(statement, ast.Assign | ast.Expr | ast.Return)
    if not is_simple or not all(isinstance(node, plain) for node in outer):
        raise call.refuse(f"Give this call of {call.name} a statement of its own.")

    def lines(view: View) -> Lines:
        return [line for text in make(view) for line in editor.to_lines(text, statement)]

    surround(editor, statement, before=lines)


def _times(editor: Editor, count: ast.expr, view: View) -> str:
    text = text_of(editor, count, view)
    return f" * {text}" if is_path(count) or isinstance(count, ast.Constant) else f" * ({text})"


def _fills(ops: str) -> str:
    return f"[lambda op=op: {_RUN}(op) for op in {ops}]"


def _fills_of_each(ops: Iterable[str]) -> str:
    return "[" + ", ".join(f"lambda op={op}: {_RUN}(op)" for op in ops) + "]"


def _written_items(listed: ast.expr) -> list[ast.expr]:
    items: list[ast.expr] = getattr(listed, "elts", [])
    return [] if any(isinstance(item, ast.Starred) for item in items) else items


@rule.call("tf.train.QueueRunner", parameters="queue, enqueue_ops")
def runner_of_ops(call: Call) -> Value:
    simplify(call, _write_runner)
    return call.handle("Runner", fills=call.list_of(), queue=call["queue"])


def _write_runner(program: Program, call: Call) -> None:
    editor, ops = editor_at(program, call.site), written(call, "enqueue_ops")
    listed = ops.left if isinstance(ops, ast.BinOp) and isinstance(ops.op, ast.Mult) else ops
    nodes = _written_items(listed) or [ops]
    names = {op: ast.unparse(op) if is_path(op) else editor.fresh("enqueue") for op in nodes}
    if unnamed := [node for node in names if not is_path(node)]:
        _before(program, call, lambda v: [f"{names[n]} = {text_of(editor, n, v)}" for n in unnamed])

    def text(view: View) -> str:
        fills = editor.code(_fills(names[ops]) if ops in names else _fills_of_each(names.values()))
        if isinstance(ops, ast.BinOp) and ops not in names:
            fills += _times(editor, ops.right, view)
        queue = text_of(editor, written(call, "queue"), view)
        return f"{editor.code('support.QueueRunner')}({queue}, {fills})"

    editor.replace(call.site.node, text)


@rule.support({"tf2_support.QueueRunner": "QueueRunner"})
def runner(call: Call) -> Value:
    call.acts()
    call.splits_function = True
    return call.handle("Runner", fills=call["fills"], queue=call["queue"])


@rule.call("tf.train.add_queue_runner", reference="support.add_queue_runner", parameters="qr")
def add(call: Call) -> None:
    call.acts()
    for option in options(call["qr"] or NONE):
        if isinstance(option, Handle):
            call.trace.state(_Runners).added.append(option)
        elif not call.is_dry_run:
            raise call.refuse("Only a plain `tf.train.QueueRunner` converts. Pass one.")


def _start(call: Call, runners: list[Handle]) -> Value:
    call.acts()
    call.drop("sess")
    call.name_arguments_from("coord")
    with call.state.changed(session=call["sess"] or call.state.session):
        for fill in dict.fromkeys(f for r in runners for f in call.items(r.info["fills"]).every()):
            call.repeat(partial(call.invoke, fill), is_later=True)
    call.trace.state(_Runners).started += runners
    return call.list_of(rest=call.opaque())


@rule.call("Runner.create_threads", parameters="sess, coord, daemon, start")
def create_threads(call: Call) -> Value:
    assert isinstance(call.receiver, Handle)
    return _start(call, [call.receiver])


@rule.attribute("Runner.queue")
def queue_of_runner(call: Call) -> Value | None:
    return call.owner.info["queue"]  # type: ignore[no-any-return]


@rule.call("tf.train.start_queue_runners", parameters="sess, coord, daemon, start")
def start(call: Call) -> Value:
    if added := call.trace.state(_Runners).added:
        call.rename("support.start_queue_runners")
        return _start(call, added)
    statement = call.site.action.statement
    if isinstance(statement, ast.Expr) and statement.value is call.site.node:
        call.remove()
    else:
        call.replace("[]")
    return call.list_of()


def start_runners_first(call: Call) -> None:
    """For what started the runners by itself, as a monitored session did."""

    def write(program: Program, _: Call) -> None:
        editor = editor_at(program, call.site)
        line = editor.code("tf.train.start_queue_runners()")
        surround(editor, call.site.action.statement, before=lambda _: [line])

    runners = call.trace.state(_Runners)
    if not set(runners.added).issubset(runners.started):
        if queues.is_filled_from_variables(call):
            raise call.refuse(
                "This starts threads whose examples depend on a variable. Apply the variable to "
                "the batch instead."
            )
        simplify(call, write)


@rule.check
def require_start(program: Program) -> None:
    trace, runners = program.trace, program.trace.state(_Runners)
    for runner in () if trace.facts.to_simplify else runners.added:
        takers = queues.takers_of(program, runner.info["queue"])
        fetched = (node for run in trace.runs for node in nodes_in(run.fetches, run.site.time))
        if runner in runners.started:
            continue
        if trace.facts.steps_by_rule or takers & ancestors(fetched):
            raise runner.call.refuse(
                "No call of `tf.train.start_queue_runners` starts the threads that fill this "
                "queue. Call it after the session is made, or write the input with tf.data."
            )


def write_batcher(program: Program, call: Call) -> None:
    """Write `tf.train.batch` and its kin as a queue, a runner that fills it, and a dequeue."""
    editor = editor_at(program, call.site)
    if any(argument.keyword in ("*", "**") for argument in call.arguments):
        raise call.refuse(f"The arguments of {call.name} must be written at the call.")
    is_join = "tensors_list" in call.positional
    given = written(call, "tensors_list" if is_join else "tensors")
    examples = _written_items(given) if is_join else [given]
    queue = editor.fresh("examples", given)
    ops = [editor.fresh("enqueue", given) for _ in examples] or [editor.fresh("enqueues", given)]

    def lines(view: View) -> list[str]:
        settings = ", ".join(keywords(editor, call, _OPTIONS, view))
        adding = [f"{queue}.enqueue({text_of(editor, node, view)})" for node in examples]
        if not examples:
            item = editor.local("example")
            adding = [f"[{queue}.enqueue({item}) for {item} in {text_of(editor, given, view)}]"]
        fills = editor.code(_fills_of_each(ops) if examples else _fills(ops[0]))
        if "num_threads" in call.bound:
            fills += _times(editor, written(call, "num_threads"), view)
        make, add = editor.code("support.QueueRunner"), editor.code("tf.train.add_queue_runner")
        return [
            f"{queue} = {editor.code('support.BatchQueue')}({settings})",
            *(f"{op} = {text}" for op, text in zip(ops, adding, strict=True)),
            f"{add}({make}({queue}, {fills}))",
        ]

    def dequeue(view: View) -> str:
        return f"{queue}.dequeue({text_of(editor, written(call, 'batch_size'), view)})"

    _before(program, call, lines)
    editor.replace(call.site.node, dequeue if "batch_size" in call.positional else queue)


@rule.call(
    "tf.contrib.slim.prefetch_queue.prefetch_queue",
    parameters="tensors, capacity, num_threads, dynamic_pad, shared_name, name",
)
def prefetch_queue(call: Call) -> Value:
    simplify(call, write_batcher)
    return call.handle("BatchQueue", layout=example_layout(call, call["tensors"]))


def example_layout(call: Call, tensors: Value | None) -> Layout:
    """How a batcher nests what it gives."""
    layout = layout_of(tensors, call, lists_nest=True)
    if isinstance(layout, dict):
        return {key: DENSE if isinstance(part, tuple) else part for key, part in layout.items()}
    return layout[0] if isinstance(layout, tuple) and len(layout) == 1 else layout


@rule.support({"tf2_support.BatchQueue": "BatchQueue"})
def batch_queue(call: Call) -> Value:
    made = queues.new_queue(call, UNSURE)
    made.kind = "BatchQueue"
    return made


@rule.call("BatchQueue.enqueue", parameters="tensors")
def add_example(call: Call) -> Value:
    call.owner.info["layout"] = example_layout(call, call["tensors"])
    call.keeps_state = True  # Its first trace makes the queue.
    return queues.enqueue(call)


rule.call("BatchQueue.dequeue", parameters="batch_size")(queues.dequeue)


@rule.support({"tf2_support.input_queue": "input_queue"})
def input_queue(call: Call) -> Value:
    made = queues.new_queue(call, DENSE)
    runner = call.handle("Runner", fills=call.list_of(), queue=made)
    call.trace.state(_Runners).added.append(runner)
    return made
