"""Sessions and their runs. The planner cuts a step for each run that this rule records."""

import ast
from dataclasses import replace

from tf2migrate.rule import (
    NONE,
    Call,
    Container,
    Example,
    Handle,
    Items,
    Program,
    Rule,
    Run,
    Unknown,
    Value,
    within,
)
from tf2migrate_rules.convert.graph.device_settings import starts_session
from tf2migrate_rules.convert.graph.op_loops import merge_loop_around
from tf2migrate_rules.convert.graph.py_functions import run_callbacks
from tf2migrate_rules.convert.graph.tensor_names import resolve_names
from tf2migrate_rules.convert.saved.imported import run_saved
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    call_node,
    evaluations,
    simplify,
)
from tf2migrate_rules.convert.variables.warm_starts import run_assignment

rule = Rule(
    "sessions",
    "TF2 has no Session. Each run becomes a call of a tf.function step.",
    """
    The statements that a run needs become a function, with placeholders as its parameters. A run
    that only reads variables becomes `.numpy()`. Ops that were not fetched still do not run.
    A `sess` parameter stays in its signature, unused.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            total = tf.constant(2) + 3
            with tf.Session() as sess:
                print(sess.run(total))
            """,
            """
            import tensorflow as tf

            total = tf.constant(2) + 3
            print(total.numpy())
            """,
        )
    ],
)
_NEEDED = ("fetches", "feed_dict")
rule.alias({"tf.python.client.session.Session": "tf.Session"})


@rule.call("tf.Session", "tf.InteractiveSession")
def session(call: Call) -> Value:
    if call.constant("target", ""):
        raise call.refuse(
            "This session runs on a cluster. Use a `tf.distribute` strategy around the model."
        )
    graph = call["graph"] or call.state.graph
    starts_session(call, "config")

    def enter() -> None:
        call.state.graph, call.state.session, call.state.default_session = graph, made, made

    made = call.handle("Session", graph=graph, enter=enter, stays_in_project=True)
    call.state.session = made
    if call.name == "tf.InteractiveSession":
        call.state.default_session = made
    call.splits_function = True
    call.remove()
    if call["graph"]:
        call.later(lambda: _enter_store(call))
    return made


def _enter_store(call: Call) -> None:
    """Inside `with tf.Session(graph=g)`, `g` is the default graph."""
    entered = any(site.node is call.site.node for site, _ in call.trace.facts.entered)
    if entered and call.trace.facts.uses_store:
        call.replace("{graph}.as_default()")


@rule.call("tf.get_default_session")
def default_session(call: Call) -> Value:
    call.remove()
    session = call.state.default_session or call.state.session
    may_be_open = call.state.default_session or call.is_hypothetical or call.may_be_later
    # Rules write `tf.get_default_session().run` for any session, and on None it could only fail.
    is_used_at_once = isinstance(call.site.frame.source.parents.get(call.site.node), ast.Attribute)
    if not may_be_open and not is_used_at_once:
        call.later(lambda: _ask_at_run_time(call))
        return NONE
    return call.handle("Session", graph=call.state.graph, identity=_identity(session))


def _ask_at_run_time(call: Call) -> None:
    """Where one line finds no session at first and one later, the output must know which."""
    found = [getattr(other.result, "info", {}).get("identity") for other in evaluations(call)]
    openers = [session.call for session in found if isinstance(session, Handle)]
    entered = {site.node for site, _ in call.trace.facts.entered}
    lasting = (opener for opener in openers if opener["graph"] or opener.site.node not in entered)
    if any(opener.name != "tf.InteractiveSession" for opener in lasting):
        raise call.refuse(
            "This finds a default session only at some of its calls. Pass the session in."
        )
    for other in evaluations(call) if openers else ():
        other.replace("support.default_session()")
    for other in (other for opener in openers for other in evaluations(opener)):
        other.replace("support.open_session()")


@rule.call("Session.as_default", "Session.close", "Session.__enter__", parameters="")
def nothing_left(call: Call) -> Value | None:
    call.remove()
    assert isinstance(call.receiver, Handle)
    if call.name.endswith("close"):
        return None
    call.state.session = call.state.default_session = call.receiver
    return call.handle(
        "Session", graph=call.receiver.info["graph"], identity=_identity(call.receiver)
    )


def _identity(session: Value | None) -> object:
    return session.info.get("identity", session) if isinstance(session, Handle) else None


def _stop_if_missing(call: Call, fetches: Value | None) -> None:
    """Where a flag picks a model that lacks what is fetched, TF1 never came as far as the run."""
    content = fetches.content() if isinstance(fetches, Container) else None
    items = content.known if isinstance(content, Items) else [fetches]
    missing = [item for item in items if isinstance(item, Unknown) and item.is_missing]
    is_tried = any(isinstance(a.statement, ast.Try) for a in call.site.action.chain())
    if not missing or not call.guards or is_tried:
        return

    def check() -> None:
        if not any(run.site.node is call.site.node for run in call.trace.runs):
            raise call.refuse(f"This fetches {missing[0].reason}. Fetch the tensor itself.")

    call.check_later(check)
    call.stop()


def _record(call: Call, fetches: Value, fetch_parameter: str) -> Value:
    if result := run_saved(call, fetches):
        return result
    resolve_names(call, fetch_parameter)
    if any(isinstance(part, Handle) and part.kind == "Operation" for part in within(fetches)):
        raise call.refuse("This fetches the op behind a tensor. Leave out the `.op`.")
    for part in within(fetches):
        if isinstance(part, Handle) and part.kind == "Assignment":
            raise call.refuse("This fetches an op that assigns fed values. Run it by itself.")
        if isinstance(getattr(part, "receiver", None), Handle):
            name = getattr(getattr(part, "function", None), "name", "an attribute")
            raise call.refuse(
                f"This fetches {name}, which has no rewrite. Fetch the tensor itself."
            )
    feed = call["feed_dict"]
    _stop_if_missing(call, fetches)
    call.consume(fetches, at=call.source_of(fetch_parameter))
    call.trace.runs.append(
        Run(
            call,
            fetches,
            call.source_of(fetch_parameter),
            call.entries(feed) if feed else (),
            call.source_of("feed_dict") if feed else None,
            feed,
            _identity(call["session"] or call.receiver) or _identity(call.state.session),
        )
    )
    if feed and not call.source_of("feed_dict"):
        raise call.refuse("The feed is not written at this run. Pass `feed_dict` directly.")
    run_callbacks(call, fetches)
    return replace(call.opaque(array=True), fetched=frozenset([fetches]))


def _passes_arguments_on(call: Call) -> bool:
    """Like `sess.run(*args, **kwargs)`, where the stars hide the fetches or the feed."""
    is_hidden = any(name in call.bound and not call.source_of(name) for name in _NEEDED)
    statement = call.site.action.statement
    is_plain = isinstance(statement, ast.Assign | ast.Expr | ast.Return)
    return is_hidden and call.written and is_plain and bool(call.source_of("self"))


def _name_arguments(program: Program, call: Call) -> None:
    editor, callee = program.editor(call.site.frame), call_node(call).func
    name, method = editor.fresh("run_fetches"), ast.unparse(callee)
    lines = [
        f"def {name}(fetches, feed_dict=None, options=None, run_metadata=None):",
        f"{editor.indent}return {method}(fetches, feed_dict)",
    ]
    editor.insert(call.site.action.statement, lambda: lines, before=True)
    editor.replace(callee, name)


rule.check(apply_simplifications)


@rule.call("Session.run", parameters="fetches, feed_dict, options, run_metadata")
def run(call: Call) -> Value:
    if _passes_arguments_on(call):
        simplify(call, _name_arguments)
        return call.opaque(array=True)
    if not (fetches := call["fetches"]):
        raise call.refuse(
            "The fetches of this run are only known when the program runs. Write them as its "
            "first argument."
        )
    if run_assignment(call, fetches):
        return NONE
    merge_loop_around(call)
    return _record(call, fetches, "fetches")


@rule.call("Tensor.eval", "Tensor.run", parameters="feed_dict, session")
def evaluate(call: Call) -> Value:
    assert call.receiver
    feed = call["feed_dict"]
    if isinstance(feed, Handle):  # Variable.eval takes the session first.
        del call.bound["feed_dict"]
    return _record(call, call.receiver, "self")


@rule.call("Operation.run", parameters="feed_dict, session")
def run_operation(call: Call) -> Value:
    """`update.op.run()`, which is `update.eval()` without its result."""
    operation = call.source_of("self")
    is_dropped = isinstance(call.site.frame.source.parents[call.site.node], ast.Expr)
    if not isinstance(operation, ast.Attribute) or not is_dropped:
        raise call.refuse("This runs the op behind a tensor. Run the tensor itself.")
    call.bound["tensor"] = call.argument(operation.value)
    return _record(call, call.owner.info["of"], "tensor")


@rule.call("object.run", "object.eval", parameters="*args, **kwargs")
def run_on_unknown(call: Call) -> Value:
    """A `run` or `eval` on something that the analysis lost track of."""
    _stop_if_missing(call, call.receiver)
    for argument in call.arguments:
        call.forbid_graph_values(argument.value, "a `run` or `eval` of an unknown object")
    is_session = "sess" in call.source_text("self").lower()
    if call.builds_graph and (is_session or call.name == "object.eval"):
        reason = getattr(call.receiver, "reason", "not a tensor")
        raise call.refuse(
            f"This runs something that is {reason}. Keep the session and the tensor in names or "
            "attributes, and run them from there."
        )
    call.acts()
    return call.opaque()


@rule.call("tf.train.global_step")
def read_global_step(call: Call) -> Value:
    call.replace("int({global_step_tensor}.numpy())")
    return call.opaque()


@rule.call("tf.disable_v2_behavior", "tf.disable_eager_execution")
def switch_mode(call: Call) -> None:
    call.remove()
