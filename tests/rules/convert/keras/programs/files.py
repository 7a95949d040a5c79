# Keras 2.2, tf1: generators, callbacks, and files that are saved and loaded again.
import keras
import numpy as np
from keras.callbacks import EarlyStopping, ModelCheckpoint, ReduceLROnPlateau
from keras.layers import Dense
from keras.models import Sequential, load_model, model_from_json
from start import data, show, started

x, y = 8 * data(6, 2), np.eye(2)[[0, 1, 1, 0, 1, 0]]


class Pairs(keras.utils.Sequence):
    def __init__(self, size):
        self.size = size

    def __len__(self):
        return 6 // self.size

    def __getitem__(self, index):
        rows = slice(index * self.size, (index + 1) * self.size)
        return [x[rows]], y[rows]


def batches():
    while True:
        for index in range(3):
            yield Pairs(2)[index]


model = started(Sequential([Dense(2, activation="softmax", input_shape=(2,))]))
model.compile("rmsprop", "categorical_crossentropy", metrics=["accuracy"])
callbacks = [
    ModelCheckpoint("best-{epoch}.hdf5", "val_acc", save_best_only=True),
    ReduceLROnPlateau("val_acc", 0.5, 1),
    EarlyStopping("val_acc", patience=2),
]
run = model.fit_generator(
    batches(), 2, 5, verbose=0, callbacks=callbacks, validation_data=Pairs(3), workers=0
)
show(
    "history",
    run.history["loss"],
    run.history["val_acc"],
    1000 * np.array(run.history["lr"]),
)
model.save_weights("weights")
copy = model_from_json(model.to_json())
copy.load_weights("weights")
show("copy", copy.predict_generator(Pairs(3)))
resumed = load_model("best-1.hdf5")
for _ in range(2):
    show("resumed", resumed.train_on_batch(x, y))
