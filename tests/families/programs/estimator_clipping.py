import tensorflow as tf


def input_fn(count):
    dataset = tf.data.Dataset.from_tensor_slices(([1.0, 2.0, 3.0], [2.0, 4.5, 6.0]))
    iterator = dataset.repeat(count).batch(2).make_one_shot_iterator()
    features, labels = iterator.get_next()
    return features, labels


def model_fn(features, labels, mode, params):
    w = tf.get_variable("w", [], initializer=tf.zeros_initializer())
    b = tf.Variable(0.5, name="b")
    loss = tf.losses.mean_squared_error(labels, w * features + b)
    optimizer = tf.train.MomentumOptimizer(params["rate"], 0.5)
    pairs = [(tf.clip_by_norm(g, 5.0), v) for g, v in optimizer.compute_gradients(loss)]
    train_op = optimizer.apply_gradients(pairs, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


config = tf.estimator.RunConfig(model_dir="model").replace(keep_checkpoint_max=2)
model = tf.estimator.Estimator(model_fn=model_fn, config=config, params={"rate": 0.05})
for limit in (4, 4, 6):
    model.train(input_fn=lambda: input_fn(None), max_steps=limit)
    print(model.evaluate(lambda: input_fn(1), hooks=None)["loss"], model.get_variable_value("b"))
print(model.get_variable_names(), model.latest_checkpoint())
