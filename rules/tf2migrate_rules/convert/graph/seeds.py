"""The graph-level random seed."""

import ast
from dataclasses import dataclass, field

from tf2migrate.rule import (
    Call,
    Example,
    Node,
    Program,
    Role,
    Rule,
    Trait,
    ancestors,
    conflict,
    is_path,
    nodes_in,
)
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    editor_at,
    simplify,
    text_of,
)

rule = Rule(
    "random-seed",
    "The global seed is `tf.random.set_seed` in TF2.",
    """
    Runs stay repeatable, but the numbers drawn differ from TF1's. With a seed set, two
    tf.functions would draw the same numbers as each other, so where several steps draw, each takes
    a stream of its own. Setting `graph.seed` sets the global seed too. What repeated in TF1 still
    does: a new session on the same graph starts the streams again, and initial values that share
    an op's seed are equal.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            tf.set_random_seed(1)
            noise = tf.random_normal([10000], stddev=2.0)
            with tf.Session() as sess:
                print(int(round(sess.run(noise).std())))
            """,
            """
            import tensorflow as tf

            tf.random.set_seed(1)


            @tf.function(autograph=False)
            def noise_step():
                return tf.random.normal([10000], stddev=2.0)


            print(int(round(noise_step().numpy().std())))
            """,
        )
    ],
)


@dataclass
class _Seeded:
    ops: list[Call] = field(default_factory=list)


@rule.call("tf.set_random_seed", reference="tf.random.set_seed")
def set_seed(call: Call) -> None:
    call.trace.facts.sets_seed = True
    call.acts()


rule.alias({"tf2.random.set_seed": "tf.set_random_seed"})


@rule.call("Graph.__setattr__", parameters="value")
def set_graph_seed(call: Call) -> None:
    match statement := call.site.action.statement:
        case ast.Assign([ast.Attribute(attr="seed")], seed):
            pass
        case ast.Assign([ast.Attribute(attr="_finalized")]):
            return call.remove_statement()
        case _:
            raise call.refuse("TF2 has no graph to keep this. Keep it on an object of your own.")

    def write(program: Program, _: Call) -> None:
        editor = editor_at(program, call.site)
        start = editor.code("tf.set_random_seed(")
        editor.rewrite(
            statement,
            lambda view: editor.to_lines(
                f"{start}{text_of(editor, seed, view)}){editor.tail(statement)}", statement
            ),
        )

    call.written = True  # An assignment always stands where it happens.
    return simplify(call, write)


def keep_op_seed(call: Call) -> None:
    """Two ops with one seed drew the same numbers, and two eager calls do not."""
    seeded = call.trace.state(_Seeded).ops
    seeded.append(call)

    def spell() -> None:
        seed, per_step = call.source_of("seed"), call.trace.facts.per_step
        alike = [other for other in seeded if other.name == call.name]
        here = [other for other in alike if other.site.node is call.site.node]
        is_shared = len(alike) > 1 or call.site.action.repeated
        is_eager = all(other.written and other.result not in per_step for other in here)
        is_plain = seed and (is_path(seed) or isinstance(seed, ast.Constant))
        if is_shared and is_eager and is_plain and not call.trace.facts.reinitializes:
            call.wrap(f"support.drawn_afresh(lambda: {{}}, {call.source_text('seed')})")

    call.later(spell)


def _may_draw(node: Node) -> bool:
    """A layer or a new variable draws its initial values. A list of variables does not."""
    is_listed = node.role is Role.VARIABLE and not (node.call and node.call.result is node)
    return node.has(Trait.RANDOM | Trait.VARYING) and not is_listed


def _repeats_draws(program: Program, opened: Call, earlier: list[Call]) -> bool:
    """Whether a session takes over, on a finished graph, from one that has drawn from it."""
    trace, graph = program.trace, getattr(opened.result, "info", {}).get("graph")
    nodes = [node for node in trace.nodes if node.graph is graph]
    first = min(call.site.time for call in (opened, *earlier))
    if any(_may_draw(node) and node.site.time > first for node in nodes):
        return False
    is_reopened = opened.site.action.repeated and not any(n.site.action.repeated for n in nodes)
    if not earlier and not is_reopened:
        return False
    later = [run for run in trace.runs if run.site.time > opened.site.time]
    if any(run.session is call.result for run in later for call in earlier):
        return False
    own = (run for run in later if run.session is opened.result)
    needs = ancestors(node for run in own for node in nodes_in(run.fetches))
    return any(node.has(Trait.RANDOM | Trait.INITIALIZER) for node in needs)


@rule.check
def restart_streams(program: Program) -> None:
    trace = program.trace
    is_seeded = trace.facts.sets_seed or any(call["seed"] for call in trace.calls)
    if not is_seeded or trace.facts.to_simplify:
        return
    sessions = [call for call in trace.calls if call.name.endswith(("tf.Session", "iveSession"))]
    by_graph: dict[object, list[Call]] = {}
    restarting = {}
    for call in sessions:
        earlier = by_graph.setdefault(getattr(call.result, "info", {}).get("graph"), [])
        guards = call.site.action.guards
        before = [o for o in earlier if not conflict(o.site.action.guards, guards)]
        if _repeats_draws(program, call, before):
            restarting[call.site.action.statement] = program.editor(call.site.frame)
        earlier.append(call)
    for statement, editor in restarting.items():
        line = editor.code("support.restart_random_streams()")
        editor.insert(statement, lambda line=line: [line], before=True)  # type: ignore[misc]


rule.check(apply_simplifications)
