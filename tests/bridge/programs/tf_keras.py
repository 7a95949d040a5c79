import numpy as np
import tensorflow as tf
from tensorflow.python.keras import layers
from tensorflow.python.keras.models import Sequential

random = np.random.RandomState(0)
model = Sequential(
    [
        layers.Embedding(5, 2, mask_zero=True),
        layers.GRU(2, return_sequences=True),
        layers.BatchNormalization(),
        layers.Dense(3, "softmax", activity_regularizer=tf.keras.regularizers.l1()),
    ]
)
model.set_weights([random.uniform(0.1, 1, weight.shape) for weight in model.get_weights()])
optimizer = tf.keras.optimizers.RMSprop(lr=0.05, decay=0.1, clipnorm=0.1)
model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
words, tags = np.array([[1, 2, 0], [3, 0, 0], [4, 4, 1]]), random.randint(3, size=(3, 3, 1))
history = model.fit(words, tags, 2, 2, verbose=0, shuffle=False).history
for name in sorted(history):
    print(name, *history[name])
print(*(layer.name for layer in model.layers), *model.predict_classes(words).ravel())
model.save("saved.h5")
print(*tf.keras.models.load_model("saved.h5").evaluate(words, tags, verbose=0))
