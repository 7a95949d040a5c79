import random

import matplotlib.figure
import numpy as np
import tensorflow as tf
from mpl_toolkits.mplot3d import Axes3D
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder as Encoder
from sklearn.preprocessing import normalize


def area(labels):
    return metrics.roc_auc_score(labels, [0.2, 0.3])


for labels in [0, 1], [1, 1]:
    try:
        print(area(labels))
    except ValueError:
        print("one class")
print(metrics.roc_curve([0, 1, 1], [0.1, 0.4, 0.8])[2], metrics.log_loss([0, 1], [0.0, 0.0]))
print(*metrics.precision_recall_curve([0, 0, 1, 0, 1], [0.1, 0.2, 0.3, 0.5, 0.8]))
print(Encoder(sparse=False).fit_transform([[0], [1]]), normalize(np.matrix([[3.0, 4.0]])))
points = np.random.RandomState(0).rand(6, 3)
print(PCA(2).fit(points).components_, make_pipeline(PCA(2, whiten=True)).fit_transform(points))
for seed in np.arange(2):
    random.seed(seed)
    print(random.random())

figure = matplotlib.figure.Figure()
axes = Axes3D(figure)
axes.lines.remove(axes.plot([0, 1], [0, 1])[0])
print(tf.Session().run(tf.constant([len(figure.axes), len(axes.lines)])))
