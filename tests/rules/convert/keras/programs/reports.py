# Keras 2.2, 2.3, tf1: several outputs, masks, weights and penalties, and the names in the logs.
import keras
import numpy as np
from keras.layers import Dense, Embedding, Input, Lambda
from start import data, rng, show, started

words = Input((3,), name="words")
vectors = Embedding(5, 2, mask_zero=True)(words)
tags = Dense(3, activation="softmax", name="tags")(vectors)
pooled = Lambda(lambda x: keras.backend.sum(x, 1), mask=lambda x, mask: None)(vectors)
penalty = keras.regularizers.l2(0.01)
topics = Dense(2, activation="sigmoid", activity_regularizer=penalty, name="topics")(
    pooled
)
model = started(keras.Model(words, [tags, topics]))
model.compile(
    "adam",
    {"tags": "sparse_categorical_crossentropy", "topics": "binary_crossentropy"},
    loss_weights=[1.0, 0.5],
    metrics={"tags": "sparse_categorical_crossentropy", "topics": ["accuracy", "mae"]},
)
x = np.array([[1, 1, 0], [2, 1, 1], [3, 0, 0], [4, 4, 2], [1, 2, 0]])
y = [rng.randint(3, size=(5, 3, 1)), 1.0 * (data(5, 2) > 0)]
weights = {"topics": np.array([1, 0, 2, 1, 1.0])}
logs = model.fit(
    x, y, 3, 2, 0, sample_weight=weights, shuffle=False, validation_data=[x, y]
).history
for name in sorted(
    set(logs) - {"val_tags_loss", "val_topics_loss"}
):  # TF 1.15 got these wrong.
    show(name, logs[name])
print(model.metrics_names)
show("evaluated", model.evaluate(x, y, verbose=0))
show("rows", 100 * model.get_weights()[0])
