import io

import numpy as np
import pandas as pd
import tensorflow as tf

CELLS = "a,b,c,d\n1,3,x.,2019-01-01\n2,1,y,2019-02-01\n,2,x.,2019-02-03\n4,1,z,2019-03-01"
table = pd.read_csv(io.StringIO(CELLS), ",")
print(sum(table.dtypes == "object"), table.a.astype(str).map(len).tolist())
print(table.mean().values, table.corr().values, np.mean(table[["a", "b"]]).values)
print(table.groupby("c").sum().values, table[["b", "c"]].groupby("b").sum().c.map(len).values)
print(table.c.str.replace("[xy]", "").map(len).values)
print([table.c.str.replace(old, "").map(len).sum() for old in (".", "x.|z")])
days = pd.to_datetime(table.d)
print(days.astype("int64").values // 10**15, days.dt.week.values)
print(pd.read_csv(io.StringIO(CELLS), index_col="d", parse_dates=True).index.asi8[0] // 10**15)
print(table[["a", "b"]].stack().values, table.a.pct_change().values[1:])
row = table.iloc[0]
print(row[1], table.apply(lambda cells: cells[-3], axis=1).values)
print(np.array_split(table, 3)[0].b.values, table.pivot("b", "c", "a").shape)
print(np.sqrt(table.c.replace({"x.": 0, "y": 1, "z": 4}).values))

table["e"] = np.float32(1)
table.loc[0, "b"] += 0.5
table.loc[:, "a"] = [1, 2, 3, 4]
table.c[table.c == "y"] = 1
table.replace(["x.", "z"], [0, 2], inplace=True)
print(table.b.values, [kind.kind + str(kind.itemsize) for kind in table.dtypes])
table.iloc[:, 0] = table.iloc[:, 0] / 8
counts = pd.Series([1, 2, 3])
counts[counts > 2] = 0.5
print(tf.Session().run(tf.constant(table[["a", "c"]].values)), counts.values)
