import numpy as np
import tensorflow as tf
import tensorflow.keras.backend as K

given = tf.keras.Input((3,))
hidden = tf.keras.layers.Dense(2, activation="tanh", name="hidden")(given)
model = tf.keras.Model(given, tf.keras.layers.Dense(2)(tf.keras.layers.Dropout(0.5)(hidden)))
model.set_weights([np.linspace(-1, 1, w.size).reshape(w.shape) for w in model.get_weights()])


def normalize(x):
    return x / (K.sqrt(K.mean(K.square(x))) + 1e-5)


def saliency(model, rows, label):
    score = model.output[:, label]
    inner = model.get_layer("hidden").output
    slope = normalize(K.gradients(score, model.input)[0])
    probe = K.function([model.input], [inner, slope])
    return probe([rows])


for label in range(2):
    print(*saliency(model, np.array([[0.1, 0.2, -0.3]]), label))
