import numpy as np
import tensorflow as tf
from keras.layers import Dense
from keras.models import Sequential
from keras.wrappers.scikit_learn import KerasClassifier, KerasRegressor

tf.enable_resource_variables()
np.random.seed(0)
rows = np.random.rand(6, 2)


def build(width, activation, loss):
    model = Sequential([Dense(width, activation=activation, input_dim=2)])
    model.compile("adagrad", loss, ["accuracy"])
    return model


settings = {"epochs": 2, "batch_size": 4, "verbose": 0}
kinds = np.array(list("abcabc"))
sorter = KerasClassifier(build, width=3, activation="softmax", **settings)
sorter.set_params(loss="categorical_crossentropy").fit(rows, kinds)
print(sorter.predict(rows), sorter.score(rows, kinds), *sorter.predict_proba(rows)[0])
line = KerasRegressor(build, width=1, activation=None, loss="mse", **settings)
line.fit(rows, rows.sum(1))
print(line.score(rows, rows.sum(1)), *line.predict(rows))
