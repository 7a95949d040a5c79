"""`tf.Module`, which is the same in TF2."""

from tf2migrate.rule import Call, Rule, Value

rule = Rule("modules", "`tf.Module` needs no change.")


@rule.call("tf.Module.__init__", parameters="name")
def construct(call: Call) -> Value | None:
    return None
