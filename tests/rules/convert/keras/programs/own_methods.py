# Keras 2.2: one model's class has methods of its own, under names that Keras 3 has dropped.
from keras.layers import Dense
from keras.models import Sequential
from start import data, show, started


class Signed(Sequential):
    def predict_classes(self, x):
        return 2 * (self.predict(x) > 0) - 1


class Inheriting(Signed):
    pass


x = data(4, 2)
own, plain = Inheriting(), Sequential()
for model in (own, plain):
    model.add(Dense(1, input_dim=2))
    started(model)
show("own", own.predict_classes(x))
show("plain", plain.predict_classes(x))
