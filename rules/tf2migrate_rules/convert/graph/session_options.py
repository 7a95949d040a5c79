"""`ConfigProto` and its kin. They leave the program; what they say about devices is noted."""

import ast
from dataclasses import dataclass, field, replace

from tf2migrate.rule import Call, Const, Container, Example, Handle, Rule, Site, Value, options
from tf2migrate_rules.convert.data.datasets import entries_of
from tf2migrate_rules.convert.simplifying import target_of

rule = Rule(
    "session-options",
    "TF2 has no session to configure. Settings of devices move before the first op.",
    """
    `device_count`, `visible_device_list`, `per_process_gpu_memory_fraction` and `allow_growth`
    become a call of `configure_devices`, and `CUDA_VISIBLE_DEVICES` is set before it. A value that
    is only known after the first op gets a `manual` finding. TF2 keeps visible GPUs in their own
    order. Options for threads, logging and graph optimization are dropped.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            total = tf.constant(2) + 3
            config = tf.ConfigProto(device_count={"GPU": 0})
            with tf.Session(config=config) as sess:
                print(sess.run(total))
            """,
            """
            import tensorflow as tf
            from tf2_support import configure_devices

            configure_devices(gpu_count=0)
            total = tf.constant(2) + 3
            print(total.numpy())
            """,
        )
    ],
)

GROWTH = "allow_growth"
COUNTS = {"CPU": "cpu_count", "GPU": "gpu_count"}
OF_GPUS = ("visible_device_list", "per_process_gpu_memory_fraction", GROWTH)
UNREADABLE = "these options"
_CLASSES = ("ConfigProto", "GPUOptions", "RunOptions", "RunMetadata")
_MEMBERS = tuple(
    "gpu_options. graph_options. device_count intra_op_ inter_op_ allow_soft_ log_device_".split()
)
rule.alias({f"tf.core.protobuf.config_pb2.{name}": f"tf.{name}" for name in _CLASSES})


@dataclass(eq=False)
class Setting:
    """One execution of what gives a parameter of `configure_devices` its value."""

    name: str
    site: Site
    node: ast.expr | None
    value: Value | None


@dataclass
class Devices:
    """What the program asks of its devices."""

    settings: list[Setting] = field(default_factory=list)
    users: list[tuple[Site, Value | None, list[Setting]]] = field(default_factory=list)


def note(call: Call, name: str, node: ast.expr | None, value: Value | None) -> list[Setting]:
    """The settings that a field of the configuration stands for."""
    if name == "gpu_options" and value and not isinstance(value, Container):
        return settings_in(value, call.site)
    if name in ("gpu_options", "device_count") and isinstance(value, Container):
        pairs = zip(getattr(node, "keys", ()), getattr(node, "values", ()), strict=True)
        written = {getattr(key, "value", None): item for key, item in pairs}
        found = []
        for entry in entries_of(value):
            key = entry.key.value if isinstance(entry.key, Const) and entry.certain else "**"
            found += note(call, COUNTS.get(key, key), written.get(key), entry.value)
        return found
    if name in ("**", "device_count") and value != Const(None):
        name = UNREADABLE
    if name not in (*COUNTS.values(), *OF_GPUS, UNREADABLE):
        return []
    call.trace.state(Devices).settings.append(setting := Setting(name, call.site, node, value))
    return [setting]


def settings_in(config: Value, site: Site) -> list[Setting]:
    """All that may have been set on a configuration so far, in order."""
    held = [option for option in options(config) if option != Const(None)]
    found = [s for one in held if isinstance(one, Handle) for s in one.info.get("settings", ())]
    places = [{s.site.node for s in getattr(one, "info", {}).get("settings", ())} for one in held]
    shared = set.intersection(*places) if len(held) == len(options(config)) else set()
    # Of several that differ, the one that is used must be the one whose branch was taken.
    is_clear = len(options(config)) == 1 or all(
        isinstance(one, Handle) and not set(one.born.guards) <= set(site.action.guards)
        for one, own in zip(held, places, strict=True)
        if own - shared
    )
    if not is_clear:
        return [replace(setting, node=None, value=None) for setting in found]
    return sorted(found, key=lambda setting: setting.site.time)


def _sets_member(statement: ast.Assign, owner: ast.expr | None) -> bool:
    written = ast.unparse(statement.targets[0])
    member = written.removeprefix(f"{ast.unparse(owner)}.") if owner else ""
    return member != written and member.startswith(_MEMBERS)


@rule.call(*(f"tf.{name}" for name in _CLASSES), parameters="**kwargs")
def configuration(call: Call) -> Value:
    call.remove()
    target = target_of(call)
    for node in ast.walk(call.site.frame.node) if target else ():
        # Also the settings in branches that no entry takes.
        if isinstance(node, ast.Assign) and _sets_member(node, target):
            call.trace.facts.removed_statements.append(replace(call.site.action, statement=node))
    settings = [s for a in call.arguments for s in note(call, a.keyword or "", a.node, a.value)]
    return call.handle("Options", settings=settings)


@rule.attribute("Options.gpu_options", "Options.graph_options", "Options.optimizer_options")
def nested_options(call: Call) -> Value | None:
    return call.receiver


@rule.attribute("Options.device_count")
def device_count(call: Call) -> Value:
    match call.site.action.statement:
        case ast.Assign([ast.Subscript(owner, ast.Constant(str(kind)))], count) if (
            owner is call.site.node and isinstance(call.receiver, Handle)
        ):
            call.receiver.info["settings"] += note(call, COUNTS.get(kind, ""), count, None)
            call.remove_statement()
            return call.opaque()
    raise call.refuse("Give `device_count` to `ConfigProto`, as a dict.")


@rule.call("Options.__setattr__", parameters="value")
def set_option(call: Call) -> None:
    call.remove_statement()
    statement = call.site.action.statement
    assert isinstance(call.receiver, Handle)
    is_plain = isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Attribute)
    if isinstance(statement, ast.Assign) and is_plain:
        name = getattr(statement.targets[0], "attr", "")
        call.receiver.info["settings"] += note(call, name, statement.value, call["value"])
    elif any(name in ast.unparse(statement) for name in OF_GPUS):
        call.receiver.info["settings"] += note(call, UNREADABLE, None, None)


def starts_session(call: Call, parameter: str, *more: Setting) -> None:
    """Note that TF1 set up its devices here, by the configuration in `parameter`."""
    config = call[parameter]
    settings = [*(settings_in(config, call.site) if config else ()), *more]
    call.trace.state(Devices).users.append((call.site, config, settings))
