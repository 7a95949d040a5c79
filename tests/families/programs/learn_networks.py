import numpy as np
import tensorflow as tf

learn = tf.contrib.learn
random = np.random.RandomState(0)
with open("table.csv", "w") as file:
    print("9,3", file=file)
    for number in range(9):
        print(*random.rand(3).round(2), number % 3, sep=",", file=file)
table = learn.datasets.base.load_csv_with_header("table.csv", np.int64, np.float64)


def fix_weights(model, x, y):
    """Give a network's checkpoint known weights, through an estimator with the same names."""
    model.fit(x, y, steps=1)
    names = [name for name in model.get_variable_names() if name != "global_step"]
    print(*names, sep="\n")
    values = {name: model.get_variable_value(name) for name in names}

    def overwrite(features, labels):
        for name, value in values.items():
            known = random.uniform(0.1, 0.7, np.shape(value)) * (
                random.choice([-1, 2], np.shape(value)) if name.endswith("weights") else 1
            )
            tf.Variable(np.float32(known), name=name)
        return features, tf.constant(0.0), tf.assign_add(tf.train.get_global_step(), 1)

    tf.gfile.DeleteRecursively(model.model_dir)
    learn.Estimator(overwrite, model.model_dir).fit(x, y, steps=1)


def show(scores):
    for name, score in scores.items():
        print(name, score)


columns = learn.infer_real_valued_columns_from_input(table.data)
three = learn.DNNClassifier(feature_columns=columns, hidden_units=[4, 3], n_classes=3)
fix_weights(three, table.data, table.target)
three.fit(x=table.data, y=table.target, steps=5, batch_size=4)
show(three.evaluate(x=table.data, y=table.target))
print(*three.predict(table.data))
print(three.predict_proba(table.data[:2], as_iterable=False))

named = {"b": table.data[:, :2], "a": table.data[:, 2]}
columns = [
    tf.contrib.layers.real_valued_column("b", dimension=2),
    tf.contrib.layers.real_valued_column("a", normalizer=lambda a: 2 * a - 1),
]
two = learn.DNNClassifier(
    [4], columns, optimizer=tf.train.AdamOptimizer(0.3), activation_fn=tf.tanh
)
fix_weights(two, named, table.target % 2)
two.fit(named, table.target % 2, steps=4)
show(two.evaluate(named, table.target % 2, batch_size=5))
print(*two.predict_classes(named))

line = learn.DNNRegressor([3], columns, optimizer="Momentum", gradient_clip_norm=0.5)
fix_weights(line, named, table.target)
line.fit(named, table.target, steps=3)
show(line.evaluate(named, table.target))
print(*line.predict(named))
