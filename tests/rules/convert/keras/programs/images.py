# Keras 2.2, tf1: each kind of random change to an image.
import numpy as np
from keras.preprocessing.image import ImageDataGenerator
from start import rng, show

images = rng.rand(2, 5, 7, 3)
for settings in (
    dict(height_shift_range=0.4, horizontal_flip=True),
    dict(rotation_range=40, width_shift_range=2, fill_mode="constant", cval=0.5),
    dict(shear_range=20, zoom_range=0.3, data_format="channels_first"),
    dict(brightness_range=(0.5, 0.9), channel_shift_range=0.1),
):
    batch = next(ImageDataGenerator(**settings).flow(images, seed=1))
    show(min(settings), np.sum(batch * images, axis=(0, 1, 3)))
