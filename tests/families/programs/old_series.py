import math

import numpy as np
import pandas as pd
import tensorflow as tf
from sklearn.manifold import TSNE
from sklearn.model_selection import train_test_split

table = pd.DataFrame({"a": [1, 1, 2, 5], "b": [1.0, 3.0, 4.0, 9.0], "c": list("zzyx")})
_, _, labels, _ = train_test_split(table, table["b"], test_size=1, shuffle=False)
centred = table.b - table.b.mean()
print(table["a"][:, None].shape, centred[np.newaxis, :].shape, table.index[:, None].shape)
print(labels.ravel(), table.iloc[:, 0].ravel())

for key, group in table.groupby("a"):
    print(int(key), group["b"][:, None].shape, group.copy().pop("a").ravel())

row = table[table.a == 2]
print(float(row["b"]), int(table.loc[table.a == 5, "b"]), math.sqrt(row.b), float(row.b.values))
print("%.2f" % table[["b"]].mean(), np.ndim(np.float64(row.b)))  # noqa: UP031
print(table.b.mad(), table.mad().values, table[["a", "b"]].mad(axis=1).values)
print(table.groupby("c").b.mad().values, table.groupby("c").mad().values)
print([value for _, value in table.a.iteritems()])

nested = table.set_index(["c", "a"])
print(nested.sum(level=0).values, nested.b.mean(level="a").values, nested.count(level=0).values)
print(nested.index.sort_values().codes[1].tolist())
print(nested.T.max(axis=1, level=0).values, nested.b.std(level=0, ddof=0).values)

counts = table.c.value_counts().reset_index()
print(counts["c"].values, counts["index"].tolist(), table.a.value_counts(True).to_frame().a.values)
print(table.groupby("c").a.value_counts().to_frame()["a"].values)

draws = pd.DataFrame(np.random.RandomState(0).randint(0, 30, (60, 2)), columns=["time", "item"])
print(draws.item.value_counts().index.values, draws.time.argsort().values)
print(draws.sort_values(["time", "item"]).index.values[:9])
draws.sort_values("time", ascending=False, inplace=True)
print(draws.index.values)

tsne = TSNE(random_state=0)
print(tsne.fit_transform(np.eye(5)).shape, tsne.perplexity)
print(tf.Session().run(tf.constant(1)))
