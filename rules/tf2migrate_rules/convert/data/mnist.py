"""The MNIST reader of TF1's tutorials."""

from tf2migrate.rule import Call, Example, Rule, Unknown, Value

rule = Rule(
    "mnist",
    "The tutorial MNIST reader is gone, and the support file has one. The order of its batches "
    "follows `np.random.seed`, not TensorFlow's seed.",
    """
    It reads the same four files, and shuffles with the same numpy draws. TF1's reader also reseeded
    numpy, with the graph's seed or else afresh. This one does so only for its own `seed` argument.
    """,
    examples=[
        Example(
            """
            from tensorflow.examples.tutorials.mnist import input_data

            mnist = input_data.read_data_sets("data", one_hot=True, fake_data=True)
            images, labels = mnist.train.next_batch(2, fake_data=True)
            print(len(images[0]), labels)
            """,
            """
            from tf2_support import read_data_sets

            mnist = read_data_sets("data", one_hot=True, fake_data=True)
            images, labels = mnist.train.next_batch(2, fake_data=True)
            print(len(images[0]), labels)
            """,
        )
    ],
)

_READER = "tf.examples.tutorials.mnist.input_data.read_data_sets"
_MNIST, _BASE = "tf.contrib.learn.datasets.mnist", "tf.contrib.learn.datasets.base"
rule.alias({f"{_MNIST}.read_data_sets": _READER})


@rule.support(
    {
        f"{_BASE}.Datasets": "Mnist",
        f"{_BASE}.Dataset": "LabelledRows",
        f"{_BASE}.maybe_download": "maybe_download",
        **{f"{_MNIST}.{n}": n for n in ("extract_images", "extract_labels", "dense_to_one_hot")},
    }
)
def plain_data(call: Call) -> Value:
    call.acts()
    return Unknown("data", array=True)


@rule.support({_READER: "read_data_sets", f"{_MNIST}.DataSet": "DataSet"})
def read_data_sets(call: Call) -> Value:
    call.acts()
    if call.trace.facts.sets_seed and not call["seed"]:
        call.fault(
            rule.id,
            "TF1's reader reseeded numpy with the graph's seed here, and this one does not. Call "
            "`np.random.seed` with that seed after this line to get the same batches.",
        )
    return Unknown("MNIST data", array=True)
