"""Small forms of what stood in the way of well-known programs."""

from running import assert_converts, convert, output_of


def test_a_constant_that_only_a_lambda_reads():
    assert_converts("""
        import tensorflow as tf

        class Trainer:
            def __init__(self):
                self.step = tf.Variable(1.0)
                ramp, end = tf.constant(2.0), tf.constant(10.0)
                self.rate = tf.cond(self.step < ramp, lambda: self.step, lambda: self.step / end)
                self.count = tf.assign_add(self.step, 1.0)
                self.x = tf.placeholder(tf.float32)
                self.scaled = self.x * self.rate

            def train(self, sess):
                for _ in range(3):
                    print(sess.run(self.rate), sess.run(self.scaled, {self.x: 2.0}))
                    sess.run(self.count)

        trainer = Trainer()
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            trainer.train(sess)
    """)


def test_a_parameter_that_a_branch_tests_and_makes_a_variable_of():
    converted = convert("""
        import sys
        import tensorflow as tf

        class Model:
            def __init__(self, features):
                self.embeds = tf.Variable([[1.0]])
                if features is None:
                    self.features = self.embeds
                else:
                    self.features = tf.Variable(tf.constant(features), trainable=False)
                    self.features = tf.concat([self.embeds, self.features], axis=1)
                self.x = tf.placeholder(tf.float32)
                self.total = tf.reduce_sum(self.features * self.x)

        features = [[7.0]]
        model = Model([[2.0]] if len(sys.argv) == 1 else None)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            print(sess.run(model.features).sum(), sess.run(model.total, {model.x: 2.0}))
    """)
    assert output_of(converted) == "3.0 6.0\n"


def test_a_module_that_a_flag_names_in_full():
    network = "import tensorflow as tf\ndef inference(x):\n    return tf.log(x) * {}\n"
    main = """
        import argparse, importlib
        import tensorflow as tf

        parser = argparse.ArgumentParser()
        parser.add_argument("--model", default="models.small")
        network = importlib.import_module(parser.parse_args().model)
        x = tf.placeholder(tf.float32)
        y = network.inference(x)
        print(tf.Session().run(y, {x: 3.0}))
    """
    models = {"models/small.py": network.format(1), "models/large.py": network.format(9)}
    files = {"main.py": main, "models/__init__.py": "", **models}
    assert_converts(files, arguments=["--model", "models.large"])


def test_an_estimator_that_lists_its_parsed_features():
    assert_converts("""
        import tensorflow as tf

        def input_fn():
            feature = tf.train.Feature(float_list=tf.train.FloatList(value=[3.0]))
            example = tf.train.Example(features=tf.train.Features(feature={"x": feature}))
            records = tf.data.Dataset.from_tensors(example.SerializeToString())
            described = {"x": tf.FixedLenFeature([], tf.float32)}
            return records.map(lambda record: tf.parse_single_example(record, described)).batch(1)

        def model_fn(features, mode):
            total = tf.add_n([features[name] for name in sorted(features.keys())])
            return tf.estimator.EstimatorSpec(mode, predictions=total * tf.Variable(2.0))

        print([float(row) for row in tf.estimator.Estimator(model_fn).predict(input_fn)])
    """)
