"""`MonitoredTrainingSession` and `Supervisor`."""

import ast
from dataclasses import dataclass, field

from tf2migrate.rule import (
    NONE,
    Call,
    Const,
    Container,
    Example,
    Handle,
    Node,
    Program,
    Rule,
    Trait,
    Value,
    View,
    ancestors,
    is_path,
    nodes_in,
)
from tf2migrate_rules.convert.data.layouts import entries_of
from tf2migrate_rules.convert.data.queue_threads import start_runners_first
from tf2migrate_rules.convert.graph import sessions
from tf2migrate_rules.convert.graph.collecting import collected
from tf2migrate_rules.convert.graph.device_settings import starts_session
from tf2migrate_rules.convert.lost_behaviour import loses, report_losses
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    companion,
    editor_at,
    evaluations,
    give_up,
    is_read_from,
    keywords,
    name_for,
    simplify,
    surround,
    text_of,
    written,
)
from tf2migrate_rules.convert.training.hooks import tell_hooks
from tf2migrate_rules.convert.variables.store_use import some_variable, uses_store

rule = Rule(
    "monitored-training",
    "The support file's monitor restores, saves and calls hooks around plain steps.",
    """
    Checkpoints keep their folder, names and timing, and the end of the input still ends a `with`
    block quietly. Steps per second are no longer logged.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            step = tf.train.get_or_create_global_step()
            advance = tf.assign_add(step, 1)
            hooks = [tf.train.StopAtStepHook(last_step=3)]
            with tf.train.MonitoredTrainingSession(hooks=hooks) as sess:
                while not sess.should_stop():
                    print(sess.run(advance))
            """,
            """
            import tensorflow as tf
            from tf2_support import StopAtStepHook, TrainingMonitor, store, to_numpy

            step = store.get_or_create_global_step()


            @tf.function(autograph=False)
            def advance_step():
                advance = step.assign_add(1)
                return [advance, {}]


            hooks = [StopAtStepHook(last_step=3)]
            with TrainingMonitor(hooks=hooks) as sess:
                while not sess.should_stop():
                    print(sess.step(lambda: to_numpy(advance_step())))
            """,
        )
    ],
)
rule.check(apply_simplifications)
rule.check(report_losses)
rule.manual(
    [f"tf.train.{name}" for name in ("Server", "replica_device_setter", "SyncReplicasOptimizer")],
    "Take the cluster out, so that one process trains the model. The converted program can use a "
    "`tf.distribute.ParameterServerStrategy`.",
)

_SAVING = [
    f"save_{what}_{unit}" for what in ("checkpoint", "summaries") for unit in ("secs", "steps")
]
_OF_SUPERVISOR = """
    graph logdir saver global_step save_model_secs checkpoint_basename summary_writer init_fn
""".split()
_SESSION = "tf.get_default_session()"


@dataclass
class _Monitors:
    hook_values: list[tuple[ast.AST, dict[str, str]]] = field(default_factory=list)
    with_summary_op: list[Call] = field(default_factory=list)
    started: list[Value | None] = field(default_factory=list)  # Supervisors.


@rule.call("tf.train.ClusterSpec", reference="tf.train.ClusterSpec")
def cluster(call: Call) -> Value:
    return call.opaque()


def _refuse_distribution(call: Call, *unconverted: str) -> None:
    if call.constant("master", "") != "" or call.constant("is_chief", True) is not True:
        raise give_up(
            call,
            "This trains on a cluster. Build the model under the `scope()` of a `tf.distribute` "
            "strategy, and call each step through `strategy.run`.",
        )
    for name in unconverted:
        if call[name]:
            raise give_up(call, f"`{name}` has no rewrite. Do its work in the training code.")


def _initialize_first(program: Program, call: Call, *more: str) -> None:
    editor = editor_at(program, call.site)
    lines = [*more, editor.code(f"{_SESSION}.run(tf.global_variables_initializer())")]
    surround(editor, call.site.action.statement, before=lambda _: lines)


def _begin(call: Call) -> None:
    session = call.handle("Session", graph=call.default_graph)
    tell_hooks(call, call["hooks"], "begin")
    tell_hooks(call, call["hooks"], "after_create_session", session, call.opaque())


@rule.call("tf.train.MonitoredTrainingSession")
def monitored_session(call: Call) -> Value:
    _refuse_distribution(call, "scaffold", "chief_only_hooks", "summary_dir")
    simplify(call, _write_monitor)
    _begin(call)
    is_off = "save_summaries_steps" in call.bound and not call.constant("save_summaries_steps")
    writes = call["checkpoint_dir"] and (call["save_summaries_secs"] or not is_off)
    summaries = collected(call, "summaries") if writes else []
    return call.handle("Monitored", graph=call.default_graph, summaries=summaries)


def _write_monitor(program: Program, call: Call) -> None:
    editor = editor_at(program, call.site)

    def text(view: View) -> str:
        given = keywords(editor, call, ["checkpoint_dir", "hooks", *_SAVING, "config"], view)
        head, margin = editor.code("support.TrainingMonitor("), editor.margin(call.site.node)
        return f"\n{margin}".join(editor.bracketed(head, given, used=len(margin) + 14))

    editor.replace(call.site.node, text)
    merge = f"{editor.local('summary_op')} = {editor.code('tf.summary.merge_all()')}"
    _initialize_first(
        program, call, *[merge][: bool(getattr(call.result, "info", {})["summaries"])]
    )


def _expression_for(call: Call, value: Value) -> str:
    """How the run can name what a hook wants."""
    if isinstance(value, Container) and value.kind == "dict":
        entries = entries_of(value)
        if all(isinstance(entry.key, Const) and entry.certain for entry in entries):
            keys = [getattr(entry.key, "value", None) for entry in entries]
            pairs = zip(keys, (_expression_for(call, e.value) for e in entries), strict=True)
            return "{" + ", ".join(f"{key!r}: {text}" for key, text in pairs) + "}"
    elif isinstance(value, Container) and not call.items(value).rest and not value.fields:
        items = [_expression_for(call, item) for item in call.items(value).known]
        return f"[{', '.join(items)}]" if value.kind == "list" else f"({', '.join(items)},)"
    elif isinstance(value, Node) and (name := name_for(call, value)):
        return name
    raise give_up(
        call,
        "A hook wants a tensor that has no name at this run. Keep that tensor in a variable or an "
        "attribute that is visible here.",
    )


def _effects(nodes: list[Node]) -> set[Node]:
    return {node for node in ancestors(nodes) if node.has(Trait.EFFECT)}


@rule.call("Monitored.run", parameters="fetches, feed_dict")
def run(call: Call) -> Value:
    info, made = call.owner.info, call.owner.call
    asked = tell_hooks(call, made["hooks"], "before_run", call.handle("HookContext"))
    wants = [
        hook.info["wants"] for hook in asked if isinstance(hook, Handle) and "wants" in hook.info
    ]
    extra = {key: _expression_for(call, value) for key, value in wants}
    wanted = [*info["summaries"], *(node for _, value in wants for node in nodes_in(value))]
    clashes = any(extra[key] != _expression_for(call, value) for key, value in wants)
    if clashes or not _effects(wanted) <= _effects(nodes_in(call["fetches"])):
        raise give_up(
            call,
            "The hooks or summaries make this run draw input or change state that it does not "
            "fetch itself, or one hook class serves several tensors. Fetch those tensors here.",
        )
    if info["summaries"] and made.site.frame is not call.site.frame:
        raise give_up(call, "Summaries are saved from this run. Run it where the session is made.")
    call.trace.state(_Monitors).hook_values.append((call.site.node, extra))
    simplify(call, lambda program, _: _write_step(program, call, extra))
    return sessions.run(call)


def _write_step(program: Program, call: Call, extra: dict[str, str]) -> None:
    editor = editor_at(program, call.site)
    for node, other in program.trace.state(_Monitors).hook_values:
        if node is call.site.node and any(extra.setdefault(k, v) != v for k, v in other.items()):
            raise give_up(
                call, "Hooks want different tensors from this run. Write it once for each."
            )
    if any(each.owner.info["summaries"] for each in evaluations(call)):
        extra["summaries"] = editor.local("summary_op")
    values = ", ".join(f"{editor.string(key)}: {text}" for key, text in extra.items())

    def text(view: View) -> str:
        fetches = f"[{text_of(editor, written(call, 'fetches'), view)}, {{{values}}}]"
        given = ", ".join([fetches, *keywords(editor, call, ["feed_dict"], view)])
        monitor = text_of(editor, written(call, "self"), view)
        return f"{monitor}.step(lambda: {editor.code(_SESSION)}.run({given}))"

    editor.replace(call.site.node, text)


@rule.call(
    "tf2_support.TrainingMonitor",
    reference="support.TrainingMonitor",
    parameters=f"checkpoint_dir, hooks, {', '.join(_SAVING)}, config",
)
def monitor(call: Call) -> Value:
    starts_session(call, "config")
    call.drop("config")
    call.splits_function = True
    call.acts()
    if call["checkpoint_dir"]:
        _keeps_checkpoints(call)
    _begin(call)
    start_runners_first(call)
    return call.handle("Monitor")


def _keeps_checkpoints(call: Call) -> None:
    uses_store(call)
    call.trace.facts.saves = True
    call.trace.facts.writes_summaries = True


@rule.call("Monitor.step", parameters="compute")
def step(call: Call) -> Value:
    hooks, context = call.owner.call["hooks"], call.handle("HookContext")
    call.acts()
    tell_hooks(call, hooks, "before_run", context)
    call.invoke(call["compute"] or NONE)
    tell_hooks(call, hooks, "after_run", context, call.opaque(array=True))
    call.fork(
        [lambda: None, lambda: call.list_of(tell_hooks(call, hooks, "end", call.handle("Session")))]
    )
    return call.opaque(array=True)


@rule.call(
    *(f"{kind}.{name}" for kind in ("Monitored", "Monitor") for name in ("should_stop", "close")),
    *(f"Supervisor.{name}" for name in ("should_stop", "request_stop", "stop")),
)
def plain_method(call: Call) -> Value:
    call.acts()
    return call.opaque()


@rule.call(
    "tf.train.Supervisor",
    reference="support.Supervisor",
    parameters="graph, ready_op, ready_for_local_init_op, is_chief, init_op, init_feed_dict, "
    "local_init_op, logdir, summary_op, saver, global_step, save_summaries_secs, save_model_secs, "
    "recovery_wait_secs, stop_grace_secs, checkpoint_basename, session_manager, summary_writer, "
    "init_fn",
)
def supervisor(call: Call) -> Value:
    _refuse_distribution(call, "init_feed_dict", "session_manager")
    for name in ("init_op", "local_init_op"):
        if not all(
            n.has(Trait.INITIALIZER | Trait.GROUPING) for n in ancestors(nodes_in(call[name]))
        ):
            raise give_up(call, f"`{name}` does more than initialize. Run it after the start.")
    graph = getattr(call["graph"], "info", {}).get("same_as", call["graph"] or call.default_graph)
    call.drop(*(name for name in call.bound if name not in _OF_SUPERVISOR))
    for name in _OF_SUPERVISOR:
        if name in call.bound and not call.bound[name].keyword:
            call.change(name, keyword=name)
    call.default_graph = graph
    has_summaries = (
        call["summary_op"] if "summary_op" in call.bound else collected(call, "summaries")
    )
    writer = call["summary_writer" if "summary_writer" in call.bound else "logdir"]
    if has_summaries and writer and call.constant("save_summaries_secs", 1):
        loses(
            call,
            "This Supervisor computed summaries in a thread of its own, which the converted "
            "program does not. Fetch them in the training loop and pass them to "
            "`summary_computed`.",
        )
    _keeps_checkpoints(call)
    call.splits_function = True
    call.acts()
    return call.handle("Supervisor", graph=graph)


@rule.call(
    "Supervisor.managed_session",
    "Supervisor.prepare_or_wait_for_session",
    parameters="master, config",
)
def start(call: Call) -> Value:
    _refuse_distribution(call)
    started = call.trace.state(_Monitors).started
    if call.receiver in started or (
        call.site.action.repeated and not getattr(call.receiver, "born", call.site.action).repeated
    ):
        raise give_up(call, "This Supervisor starts more than once. Make one for each session.")
    started.append(call.receiver)
    starts_session(call, "config")
    start_runners_first(call)
    call.replace("{self}.start()")
    call.splits_function = True
    call.acts()
    graph = call.owner.info["graph"]

    def enter() -> None:
        call.state.graph = graph

    def initialize(function: Value) -> None:
        if function != NONE:  # It is skipped where there is a checkpoint.
            call.fork([lambda: None, lambda: call.invoke(function, session)])

    session = call.handle("Session", graph=graph, enter=enter, stays_in_project=True)
    call.state.session = session
    call.each(call.owner.call["init_fn"] or NONE, initialize)
    return session


@rule.call("Supervisor.summary_computed", parameters="sess, summary, global_step")
def summary_computed(call: Call) -> None:
    call.drop("sess")
    call.acts()


@rule.call("Supervisor.start_queue_runners")
def start_queue_runners(call: Call) -> None:
    call.remove()


@rule.attribute("Supervisor.saver", "Supervisor.summary_writer")
def part(call: Call) -> Value:
    return call.handle("Saver" if call.name.endswith("saver") else "FileWriter")


def _keep_summary_op(program: Program, call: Call) -> None:
    """Name it where the Supervisor merged the summaries."""
    made = call.owner.call
    editor = editor_at(program, made.site)
    name = companion(editor, written(call, "self"), "summary_op")
    given = made.source_text("summary_op") or editor.code("tf.summary.merge_all()")
    if made not in (named := program.trace.state(_Monitors).with_summary_op):
        named.append(made)
        surround(editor, made.site.action.statement, before=lambda _: [f"{name} = {given}"])
    editor.replace(call.site.node, name)


@rule.attribute("Supervisor.summary_op")
def summary_op(call: Call) -> Value:
    made = call.owner.call
    given = made.source_of("summary_op")
    is_plain = is_path(given) if given else not made["graph"]
    if not is_plain or not is_read_from(call, made):
        raise call.refuse("Merge the summaries yourself, and fetch that in place of this.")
    simplify(call, _keep_summary_op)
    return call.tensor(inputs=())


@rule.attribute("Supervisor.coord", "Supervisor.save_path")
def plain_attribute(call: Call) -> Value:
    return call.opaque()


@rule.attribute("Supervisor.global_step")
def global_step(call: Call) -> Value:
    return call.owner.call["global_step"] or some_variable(call, True)
