"""Helpers that TF1 shipped but that never touched the graph."""

from tf2migrate.rule import Call, Example, Rule, Unknown, Value

rule = Rule(
    "contrib-helpers",
    "This helper left with tf.contrib. The support file has it.",
    """
    `VocabularyProcessor` gives the same ids and reads the files that TF1 saved. `HParams` parses
    the same strings. The projector's configuration is written without TensorBoard installed.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            settings = tf.contrib.training.HParams(length=3).parse("length=4")
            words = tf.contrib.learn.preprocessing.VocabularyProcessor(settings.length)
            print(next(words.fit_transform(["to be or not to be"])))
            """,
            """
            import tensorflow as tf
            from tf2_support import HParams, VocabularyProcessor

            settings = HParams(length=3).parse("length=4")
            words = VocabularyProcessor(settings.length)
            print(next(words.fit_transform(["to be or not to be"])))
            """,
        )
    ],
)

_TEXT, _PROJECTOR = "tf.contrib.learn.preprocessing", "tf.contrib.tensorboard.plugins.projector"
rule.alias(
    {
        "tf.contrib.learn.python.learn": "tf.contrib.learn",
        f"{_TEXT}.text": _TEXT,
        "tf.contrib.training.python.training.hparam": "tf.contrib.training",
    }
)


def plain_class(call: Call) -> Value:
    return Unknown(call.name)


for _name in (
    f"{_TEXT}.VocabularyProcessor",
    f"{_TEXT}.CategoricalVocabulary",
    f"{_PROJECTOR}.ProjectorConfig",
    "tf.contrib.training.HParams",
):
    rule.attribute(_name, reference=f"support.{_name.rpartition('.')[2]}")(plain_class)


@rule.support({f"{_PROJECTOR}.visualize_embeddings": "visualize_embeddings"})
def visualize_embeddings(call: Call) -> None:
    call.acts()
