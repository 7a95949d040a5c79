"""`ConfigProto` and its kin. They leave the program; what they say about devices is noted."""

import ast
from dataclasses import replace

from tf2migrate.rule import Call, Example, Handle, Rule, Value
from tf2migrate_rules.convert.graph.device_settings import COUNTS, OF_GPUS, UNREADABLE, note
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

_CLASSES = ("ConfigProto", "GPUOptions", "RunOptions", "RunMetadata")
_MEMBERS = tuple(
    "gpu_options. graph_options. device_count intra_op_ inter_op_ allow_soft_ log_device_".split()
)
rule.alias({f"tf.core.protobuf.config_pb2.{name}": f"tf.{name}" for name in _CLASSES})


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
