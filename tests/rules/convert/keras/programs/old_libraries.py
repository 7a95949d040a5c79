# Keras 2.2: with no sign of TensorFlow, numpy and pandas are those of its years too.
import io

import numpy as np
import pandas as pd
from keras.preprocessing.sequence import pad_sequences
from pandas import datetime
from start import show

sales = pd.read_csv(io.StringIO("day,sold\n1,2\n2,5\n"), index_col=0, squeeze=True)
show("sales", sales.shape, -pd.get_dummies(sales).values)
sentences = np.array([[1, 2], [3]])
show("padded", pad_sequences(sentences), datetime(2018, 1, 2).day)
print("%d" % np.argmax(np.eye(2)[1:], axis=1))
