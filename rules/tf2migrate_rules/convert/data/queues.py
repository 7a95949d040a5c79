"""Queues that the program fills and empties itself, and readers that take file names from one."""

import ast
from dataclasses import dataclass, field

from tf2migrate.rule import (
    Call,
    Const,
    Container,
    Example,
    Handle,
    Node,
    Program,
    Role,
    Rule,
    Run,
    Trait,
    Value,
    ancestors,
    conflict,
    nodes_in,
)
from tf2migrate_rules.convert.data.layouts import DENSE, UNSURE, Layout, element, stays_in_setup

rule = Rule(
    "queues",
    "TF2 has this queue in `tf.queue`. The support file's subclass adds what the session did.",
    """
    The queue is made in setup, and threads fill it by calling steps. A step that finds it closed
    and empty raises `tf.errors.OutOfRangeError` before any update, and the end of the program
    frees the threads that wait for it, as the end of the session did.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [])
            queue = tf.FIFOQueue(4, tf.float32, shapes=[[]])
            add = queue.enqueue(x)
            total = tf.reduce_sum(queue.dequeue_many(2))
            with tf.Session() as sess:
                for number in range(3):
                    sess.run(add, {x: number})
                print(sess.run(total))
            """,
            """
            import tensorflow as tf
            from tf2_support import FIFOQueue

            x = tf.TensorSpec([], tf.float32)
            queue = FIFOQueue(4, tf.float32, shapes=[[]])


            @tf.function(input_signature=[x], autograph=False)
            def add_step(x):
                queue.enqueue(x)


            @tf.function(autograph=False)
            def total_step():
                return tf.reduce_sum(queue.dequeue_many(2))


            for number in range(3):
                add_step(number)
            print(total_step().numpy())
            """,
        )
    ],
)


@dataclass
class _Uses:
    adding: dict[Node, Value | None] = field(default_factory=dict)  # Each with its queue.
    taking: dict[Node, Value | None] = field(default_factory=dict)


def new_queue(call: Call, layout: Layout) -> Handle:
    def check() -> None:
        if call.trace.facts.per_step.intersection(given):
            raise call.refuse("This queue is made from what each run computes. Give it constants.")

    given = call.inputs()
    stays_in_setup(call)
    call.later(check)
    call.does_setup, call.suggested_name = True, "queue"
    return call.handle("Queue", layout=layout)


def _layout(call: Call, types: Value | None, names: Value | None, extra: int) -> Layout:
    given = names or types
    listed = call.items(given) if isinstance(given, Container) else None
    if not listed:
        is_one = isinstance(types, Const) or hasattr(types, "name")
        return DENSE if is_one and not names and not extra else UNSURE
    if listed.rest:
        return UNSURE
    if names:
        is_known = all(isinstance(name, Const) for name in listed.known)
        return dict.fromkeys(listed.known, DENSE) if is_known else UNSURE
    count = len(listed.known) + extra
    return DENSE if count == 1 else (DENSE,) * count


def queue(call: Call) -> Value:
    if call["shared_name"]:
        call.drop("shared_name")
        others = [c for c in call.trace.calls if c is not call and c.name == call.name]
        if any(other["shared_name"] == call["shared_name"] for other in others):
            raise call.refuse("Two queues share this name, and so their content. Make just one.")
        call.name_arguments_from("name")
    is_priority = "types" in call.positional
    layout = _layout(call, call["dtypes"] or call["types"], call["names"], int(is_priority))
    return new_queue(call, layout)


for _name, _parameters in {
    "FIFOQueue": "capacity, dtypes, shapes, names",
    "PaddingFIFOQueue": "capacity, dtypes, shapes, names",
    "RandomShuffleQueue": "capacity, min_after_dequeue, dtypes, shapes, names, seed",
    "PriorityQueue": "capacity, types, shapes, names",
}.items():
    rule.call(
        f"tf.{_name}", reference=f"support.{_name}", parameters=f"{_parameters}, shared_name, name"
    )(queue)


@rule.call("Queue.enqueue", "Queue.enqueue_many", parameters="vals, name")
def enqueue(call: Call) -> Value:
    call.suggested_name = call.suggested_action = "enqueue"
    node = call.node(Role.OP, Trait.EFFECT)
    call.trace.state(_Uses).adding[node] = call.receiver
    return node


def taken(call: Call, source: Value | None, layout: Layout) -> Value:
    """An element that a step takes out of a queue."""
    call.suggested_name, call.suggested_action = "batch", "dequeue"
    unsure = Trait.STRUCTURED if layout == UNSURE else Trait.NONE
    drawn = call.tensor(Trait.EFFECT | Trait.NO_GRADIENT | unsure)
    call.trace.state(_Uses).taking[drawn] = source
    drawn.iterator = source
    if not isinstance(layout, tuple | dict):
        return drawn
    parts = element(call, layout, lambda traits: call.tensor(traits, [drawn]))
    return call.list_of(call.items(parts).known) if isinstance(layout, tuple) else parts


@rule.call("Queue.dequeue", parameters="name")
@rule.call("Queue.dequeue_many", "Queue.dequeue_up_to", parameters="n, name")
def dequeue(call: Call) -> Value:
    return taken(call, call.receiver, call.owner.info["layout"])


@rule.call("Queue.close", parameters="cancel_pending_enqueues, name")
def close(call: Call) -> Value:
    call.suggested_name = call.suggested_action = "close_queue"
    return call.node(Role.OP, Trait.EFFECT)


@rule.call("Queue.size", "Queue.is_closed", parameters="name")
def size(call: Call) -> Value:
    return call.tensor(Trait.VARYING | Trait.NO_GRADIENT)


@rule.attribute("Queue.dtypes", "Queue.shapes", "Queue.names")
def description(call: Call) -> Value:
    return call.opaque()


def read_from_queue(call: Call) -> Value:
    call.owner.call.does_setup = True  # It keeps its place in a file.
    count = ", {num_records}" if call["num_records"] else ""
    call.replace(f"support.read_records({{self}}, {{queue}}{count})")
    return call.tuple_of(call.items(taken(call, call["queue"], (DENSE, DENSE))).known)


def _needs(run: Run) -> set[Node]:
    return ancestors(nodes_in(run.fetches, run.site.time))


def is_filled_from_variables(call: Call) -> bool:
    return any(node.role is Role.VARIABLE for node in ancestors(call.trace.state(_Uses).adding))


def takers_of(program: Program, queue: Value | None) -> set[Node]:
    return {node for node, of in program.trace.state(_Uses).taking.items() if of is queue}


@rule.check
def keep_what_sessions_did(program: Program) -> None:
    uses, owners = program.trace.state(_Uses), dict[Value | None, Handle]()
    for run in program.trace.runs if uses.adding or uses.taking else ():
        needs = _needs(run)
        adding, taking = (needs.intersection(nodes) for nodes in (uses.adding, uses.taking))
        for node in adding:
            same = (other for other in taking if uses.taking[other] is uses.adding[node])
            _check_order(run, node, [other for other in same if other.site.time < node.site.time])
        session = run.session
        is_runner = run.call.may_be_later and "default_session" in run.call.source_text("self")
        if isinstance(session, Handle) and not is_runner:
            for used in (*map(uses.adding.get, adding), *map(uses.taking.get, taking)):
                _check_session(run, used, owners.setdefault(used, session), session)
            if adding and run.call.may_be_later:
                _check_joins(program, session)


def _check_order(run: Run, enqueue: Node, earlier: list[Node]) -> None:
    """A step works in the order of the code. That only matters while the queue is empty."""
    is_filled = any(
        other.site.time < run.site.time and enqueue.call and _fills(other, enqueue.call.receiver)
        for other in run.call.trace.runs
    )
    if not is_filled and not ancestors([enqueue]).issuperset(earlier):
        raise run.site.refuse(
            "This run takes from an empty queue, and only then adds to it. Build the enqueue "
            "before the dequeue.",
            rule.id,
        )


def _fills(run: Run, queue: Value | None) -> bool:
    return queue in map(run.call.trace.state(_Uses).adding.get, _needs(run))


def _check_session(run: Run, queue: Value | None, first: Handle, session: Handle) -> None:
    again = session.born.repeated and not getattr(queue, "born", session.born).repeated
    if again or not (first is session or conflict(first.born.guards, session.born.guards)):
        raise run.site.refuse(
            "Several sessions use this queue, and in TF1 each had one of its own. Use one "
            "session, or make the queue anew for each.",
            rule.id,
        )


def _check_joins(program: Program, session: Handle) -> None:
    """Closing the session freed a thread that waited for room. Now only the program's end does."""
    closes = [c.site.time for c in program.trace.calls if c.name == "Session.close"]
    is_entered = any(value is session for _, value in program.trace.facts.entered)
    end = session.born.end if is_entered else min(closes, default=program.trace.clock)
    if any(call.name == "Queue.close" for call in program.trace.calls):
        return
    for site in program.trace.side_effects:
        callee = getattr(site.node, "func", None)
        is_join = isinstance(callee, ast.Attribute) and callee.attr == "join"
        is_statement = getattr(site.action.statement, "value", None) is site.node
        if site.time > end and is_join and is_statement and type(site.action.statement) is ast.Expr:
            raise site.refuse(
                "This waits for threads that only the end of the session freed from a full queue. "
                "Run the queue's `close(cancel_pending_enqueues=True)` before the session ends.",
                rule.id,
            )
