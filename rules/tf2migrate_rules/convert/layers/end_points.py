"""slim's named outputs, by which its networks hand out their inner layers."""

from tf2migrate.rule import (
    NONE,
    Call,
    Const,
    Entry,
    Example,
    Program,
    Rule,
    Trait,
    Value,
    within,
)
from tf2migrate_rules.convert.graph.collecting import KEYS, collected
from tf2migrate_rules.convert.layers.named_outputs import COMPUTED, Outputs, collect_output, key_of

rule = Rule(
    "end-points",
    "slim's utilities are gone. The support file has this one.",
    "Outputs are collected anew in each step, under the names that TF1 gave them.",
    examples=[
        Example(
            """
            import tensorflow as tf

            slim = tf.contrib.slim
            x = tf.placeholder(tf.float32, [1, 2, 2, 1])
            slim.max_pool2d(x, 2, outputs_collections="ends", scope="pool")
            ends = slim.utils.convert_collection_to_dict("ends")
            with tf.Session() as sess:
                print(sess.run(ends["pool"], {x: [[[[1], [2]], [[4], [3]]]]}))
            """,
            """
            import tensorflow as tf
            from tf2_support import Input, build, convert_collection_to_dict, run_step, slim_max_pool2d

            x = Input(tf.float32, [1, 2, 2, 1])


            def compute_ends(x):
                slim_max_pool2d(x, 2, outputs_collections="ends", scope="pool")
                return convert_collection_to_dict("ends")


            ends = build(compute_ends, x)
            print(run_step(ends["pool"], {x: [[[[1], [2]], [[4], [3]]]]}))
            """,  # noqa: E501
        )
    ],
)

_UTILS = "tf.contrib.layers.utils"
rule.alias({"tf.contrib.slim.utils": _UTILS})


@rule.support({f"{_UTILS}.collect_named_outputs": "collect_named_outputs"})
def named_output(call: Call) -> Value:
    return collect_output(call, call["collections"], call.tensor(inputs=[call["outputs"]]))


@rule.support({f"{_UTILS}.convert_collection_to_dict": "convert_collection_to_dict"})
def as_dict(call: Call) -> Value:
    key, outputs = call["collection"] or NONE, call.trace.state(Outputs)
    members = collected(call, key_of(key), COMPUTED)
    if any(member not in outputs.keys for member in members):
        raise call.refuse(
            "This collection may hold tensors that TF1 named after their ops. Add them with "
            "`collect_named_outputs`."
        )
    if call.constant("clear_collection", False) is not False:
        outputs.clearing.append(call)
    members = [member for member in members if key in outputs.keys[member]] or members
    any_output = call.tensor(Trait.VARYING | Trait.STEP_COLLECTION | Trait.ANY_ITEM, members)
    return call.dict_of([Entry(call.opaque(), any_output, certain=False)])


@rule.support({f"{_UTILS}.last_dimension": "last_dimension"})
def last_dimension(call: Call) -> Value:
    return call.opaque()


@rule.check
def check_plain_reads(program: Program) -> None:
    """`tf.get_collection` must be able to tell these collections from those of variables."""
    outputs = program.trace.state(Outputs)
    keys = {key_of(key) for listed in outputs.keys.values() for key in listed}
    known = {*KEYS.values(), *(key for key, _ in program.trace.facts.collected)}
    for call in program.trace.calls if keys else ():
        given = (
            call["name"] if call.name == "tf.add_to_collection" else call["variables_collections"]
        )
        known.update(part.value for part in within(given or NONE) if isinstance(part, Const))
    for call in (c for c in program.trace.calls if keys and c.name == "tf.get_collection"):
        key = call["key"] or NONE
        is_unseen = COMPUTED in keys and isinstance(key, Const) and key.value not in known
        cleared = (key_of(other["collection"] or NONE) for other in outputs.clearing)
        if is_unseen or key_of(key) in cleared:
            raise call.refuse(
                "This may read the outputs that layers collect. Take them from "
                "`convert_collection_to_dict` instead."
            )
