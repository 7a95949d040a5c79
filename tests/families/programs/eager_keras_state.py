import tensorflow as tf

tf.compat.v1.enable_eager_execution()
weights = [tf.Variable([1.0, 2.0]), tf.Variable(3.0)]
optimizer = tf.keras.optimizers.Adam(tf.keras.optimizers.schedules.ExponentialDecay(0.1, 1, 0.5))
print(optimizer.get_weights())
for _ in range(2):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(weights[0] * weights[1])
    slopes = tape.gradient(loss, weights)
    optimizer.apply_gradients([(slopes[0], weights[0]), (slopes[1], weights[1])])
print(*optimizer.get_weights())
