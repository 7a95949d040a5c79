# Keras 2.2, 2.3, tf1: gates, reset_after, states and the shapes of first layers.
import keras
import numpy as np
from keras.layers import GRU, LSTM, Activation, ConvLSTM2D, Embedding, LeakyReLU
from keras.models import Sequential
from start import data, show, started

model = Sequential()
model.add(LSTM(2, batch_input_shape=(2, 3, 1), stateful=True, return_sequences=True))
model.add(GRU(2, batch_input_shape=(2, 3, 1)))
model.add(LeakyReLU(alpha=0.1))
model.add(Activation("hard_sigmoid"))
rows = 3 * data(2, 3, 1)
started(model)
show("stateful", model.predict(rows), model.predict(rows))
model.reset_states()
show("reset", model.predict(rows))
print(model.layers[1].output_shape)

Recurrent = GRU
words = started(Sequential([Embedding(4, 2, input_length=3), Recurrent(1)]))
show("words", words.predict_classes(np.array([[1, 2, 3]])), words.get_weights()[-1])
frames = started(
    Sequential([ConvLSTM2D(1, (1, 1), activation=None, input_shape=(2, 1, 1, 1))])
)
show("frames", frames.predict(np.array([2.0, -1]).reshape(1, 2, 1, 1, 1)))
show("penalty", keras.regularizers.l1_l2().l1, keras.regularizers.l2(l=0.3).l2)
