"""Static lookup tables."""

from tf2migrate.rule import Call, Example, Role, Rule, Trait, Value, ancestors
from tf2migrate_rules.convert.data.layouts import stays_in_setup

rule = Rule(
    "lookup-tables",
    "A TF2 table is filled when it is made, so it needs no initializer op.",
    examples=[
        Example(
            """
            import tensorflow as tf

            table = tf.contrib.lookup.index_table_from_tensor(["no", "yes"])
            with tf.Session() as sess:
                sess.run(tf.tables_initializer())
                print(sess.run(table.lookup(tf.constant(["yes", "maybe"]))))
            """,
            """
            import tensorflow as tf
            from tf2_support import index_table_from_tensor

            table = index_table_from_tensor(["no", "yes"])
            print(table.lookup(tf.constant(["yes", "maybe"])).numpy())
            """,
        )
    ],
)
rule.alias(
    {
        "tf.contrib.lookup.HashTable": "tf.lookup.StaticHashTable",
        **{
            f"tf.contrib.lookup.{name}": f"tf.lookup.{name}"
            for name in ("KeyValueTensorInitializer", "TextFileInitializer", "TextFileIndex")
        },
    }
)

_BY_POSITION = [
    f"{kind}_table_from_{source}"
    for kind in ("index", "index_to_string")
    for source in ("tensor", "file")
]


@rule.support({f"tf.contrib.lookup.{name}": name for name in _BY_POSITION})
def table(call: Call) -> Value:
    fed = any(n.role in (Role.PLACEHOLDER, Role.VARIABLE) for n in ancestors(call.inputs()))
    if fed and call.builds_graph:
        raise call.refuse(
            "This table is filled from a placeholder or a variable. Give it the values directly."
        )
    stays_in_setup(call)
    call.suggested_name = "table"
    return call.handle("Table")


for _name in ("KeyValueTensorInitializer", "TextFileInitializer", "StaticVocabularyTable"):
    rule.call(f"tf.lookup.{_name}", reference=f"tf.lookup.{_name}")(table)


@rule.call(
    "tf.lookup.StaticHashTable",
    reference="tf.lookup.StaticHashTable",
    parameters="initializer, default_value, *, name, shared_name",
)
def hash_table(call: Call) -> Value:
    call.drop("shared_name")
    return table(call)


@rule.call("Table.lookup", "Table.size", "Table.__getitem__")
def look_up(call: Call) -> Value:
    is_sparse = any(node.has(Trait.STRUCTURED) for node in call.inputs())
    return call.tensor(Trait.NO_GRADIENT | (Trait.STRUCTURED if is_sparse else Trait.NONE))


@rule.attribute("Table.init", "Table.initializer")
def initializer(call: Call) -> Value:
    call.remove()
    node = call.node(Role.OP, Trait.INITIALIZER, inputs=())
    node.covers = "tables"
    return node
