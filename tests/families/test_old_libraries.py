"""Programs for libraries older than those beside TF 1.15, and what only looks like them."""

import pytest

from running import conversion_of, convert, output_of

START = "import tensorflow as tf\ntf.Session().run(tf.constant(1))\n"
CASES = {
    "pandas": (
        """
import pandas as pd
table = pd.DataFrame({"a": [1, 2, 3], "b": [4, 5, 6]}, index=[2, 1, 0])
table.set_value(0, "a", 9)
table.ix[1, "b"] = 7
print(table.ix[0, 0], table.ix[2, "b"], table.ix[:1, 1:].as_matrix().tolist())
print(table.get_value(1, "b"), table.set_index(pd.Index(list("xyz"))).ix[0, "a"])
import numpy as np
print(np.max(table.groupby("a").sum())[0], np.mean(table).tolist(), np.min(table.values))
from numpy import amax
print(amax(table)[1])
""",
        "9 4 [[4], [7]]\n7 1\n7 [4.0, 5.666666666666667] 1\n7\n",
    ),
    "matplotlib": (
        """
import pandas as pd
from matplotlib import mlab
from scipy.stats import multivariate_normal
density = multivariate_normal([0.1, 0.4], [[4, 0.6], [0.6, 0.25]]).pdf([0.3, -0.2])
print(round(mlab.bivariate_normal(0.3, -0.2, 2.0, 0.5, 0.1, 0.4, 0.6) / density, 9))
print(pd.date_range("2012", periods=3, freq="5min").freq.delta.total_seconds())
""",
        "1.0\n300.0\n",
    ),
    "sklearn.metrics": (
        """
from sklearn.metrics.classification import accuracy_score
from sklearn.metrics.ranking import *
print(accuracy_score([0, 1], [1, 1]), roc_auc_score([0, 1], [0.2, 0.7]))
""",
        "0.5 1.0\n",
    ),
    "networkx": (
        """
import networkx as nx
graph = nx.Graph([(0, 0), (0, 1), (2, 3)])
graph.node[1]["kind"] = "leaf"
graph.remove_edges_from(graph.selfloop_edges())
print(graph.node[1], [part.size() for part in nx.connected_component_subgraphs(graph)])
""",
        "{'kind': 'leaf'} [1, 1]\n",
    ),
    "scipy": (
        """
import networkx as nx
import scipy as sp
from scipy.stats import itemfreq
print(itemfreq([1, 1, 2]).tolist(), sp.clip(5, 2, 3), sp.power(-1.0, 0.5).imag)
print(nx.info(nx.path_graph(3)))
""",
        "[[1, 2], [2, 1]] 3 1.0\nGraph with 3 nodes and 2 edges\n",
    ),
    "keras": (
        """
from keras.preprocessing.text import Tokenizer
from keras.utils import np_utils
words = Tokenizer()
words.fit_on_texts(["to be to"])
print(np_utils.to_categorical(words.texts_to_sequences(["be"])[0]).tolist())
""",
        "[[0.0, 0.0, 1.0]]\n",
    ),
    "sklearn": (
        """
import numpy as np
from sklearn import cross_validation
from sklearn.externals import joblib
from sklearn.utils.linear_assignment_ import linear_assignment
joblib.dump(cross_validation.train_test_split([1, 2], test_size=1, shuffle=False), "saved")
np.save("weights", {"w": 1})
print(joblib.load("saved"), linear_assignment([[5, 1], [1, 5]]).tolist())
print(np.load("weights.npy").item())
""",
        "[[1], [2]] [[0, 1], [1, 0]]\n{'w': 1}\n",
    ),
}


@pytest.mark.parametrize("library", CASES)
def test_removed_names_work(library):
    pytest.importorskip(library)
    program, expected = CASES[library]
    assert output_of(convert(START + program)) == expected


@pytest.mark.parametrize(
    "lines",
    [
        "from elsewhere import KMeans\nimport sklearn\nKMeans(3, n_jobs=2)",
        "import svgwrite\nsvgwrite.Drawing().tostring()",
        "import scipy\nclass Plant:\n    A = 1\nprint(Plant().A)",
        "import pandas\nrows = []\nrows.append(1)\nsizes = {'a': {}}\nsizes['a']['b'] = 1",
        "from progress.bar import Bar\nBar().next()",
    ],
)
def test_namesakes_stay(lines):
    assert lines in convert(f"{START}{lines}\n")["main.py"]


def test_a_tf2_program_keeps_todays_defaults():
    program = "import tensorflow as tf\nfrom sklearn.cluster import KMeans\nKMeans(3)\ntf.ones(1)\n"
    assert convert(program) == {"main.py": program}


def test_one_drawn_number_is_a_number_in_a_program_without_a_graph():
    program = (
        "import numpy as np, tensorflow\ndigit = np.random.randint(3, 4, 1)\nprint('%d' % digit)"
    )
    assert output_of(convert(program)) == "3\n"


def test_an_eager_program_saves_its_weights_in_one_array():
    program = """
        import numpy as np
        import tensorflow as tf

        tf.compat.v1.enable_eager_execution()
        with tf.GradientTape(), tf.contrib.summary.record_summaries_every_n_global_steps(1):
            layer = tf.keras.layers.Dense(2)
            layer(tf.ones([1, 3]))
        np.save("weights.npy", layer.get_weights())
        print([each.shape for each in np.load("weights.npy", allow_pickle=True)])
    """
    assert output_of(convert(program)) == "[(3, 2), (2,)]\n"


def test_an_op_that_tf2_renamed_does_not_make_a_program_old():
    program = """
        import numpy as np
        import tensorflow as tf

        noise = tf.random.uniform([2])
        print(np.array(list(zip("ab", "cd"))))
    """
    assert not conversion_of(program).findings


FETCH = """
import numpy as np
import tensorflow as tf
x = tf.placeholder(tf.float32, [None])
fetches = [tf.reduce_mean(x), x * 2, tf.Variable(0), tf.argmax(x)]
sess = tf.Session()
sess.run(tf.global_variables_initializer())
loss, rows, step, best = sess.run(fetches, {x: [1, 2]})
"""


@pytest.mark.parametrize(
    "lines",
    [
        "a = int(np.ceil(len(rows) // 2)), np.floor(len(rows) / 2), np.fix(rows).astype(int)",
        "a = np.float64(3), np.float64([1]), np.unique(rows, axis=0), np.unique(rows.argmax(0))",
        "a = np.unique(rows.astype(np.int32)), np.setdiff1d(np.arange(4), rows)",
        "a = np.argsort(rows, kind='mergesort'), np.argsort(np.random.permutation(4))",
        "print(loss * 100, '%.2f' % (loss / 3), f'{1 - loss}')",
        "a = loss > 0.5, loss < 3, loss + loss, step + 1, rows * 255, sum(rows == 2)",
        "a = np.ones(2, np.float32) * (loss / 2)",
        "import pandas\na = rows[:, None], rows.ravel(), float(pandas.Series([1]).max())",
        "import pandas\na = pandas.read_csv('a').sort_values(['b', 'c']).b.value_counts().max()",
    ],
)
def test_a_line_stays_where_the_change_cannot_matter(lines):
    assert lines in convert(f"{FETCH}{lines}\n")["main.py"]


def test_python_2s_quotients_keep_their_types():
    program = """
        import numpy as np
        import tensorflow as tf

        one, total = tf.constant(1.0), 1e8
        for n in 2, 2:
            total += tf.Session().run(one) / n
        print total - 1e8, np.ceil(7 / n)
    """
    assert output_of(convert(program)) == "1.0 3.0\n"


TEXT = """
import pandas as pd
words = pd.Series(["a"])
import tensorflow as tf
print(words.dtype == object, tf.Session().run(tf.constant(1)))
"""


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        ("pass", "True 1\n"),
        ("pandas.set_option = without_the_option", "warned\nFalse 1\n"),
    ],
)
def test_text_is_held_as_objects_while_pandas_can(first, expected):
    pytest.importorskip("pandas")
    driver = f"""
        import warnings, pandas
        warnings.showwarning = lambda *_: print("warned")
        warnings.filterwarnings("always", "Columns")
        def without_the_option(name, value):
            raise pandas.errors.OptionError(name)
        {first}
        import main
    """
    assert output_of(convert(TEXT) | {"driver.py": driver}, "driver.py") == expected


def test_large_integers_sort_right_where_long_doubles_are_short():
    program = """
        import numpy as np
        import tensorflow as tf

        np.longdouble = np.float64
        print(np.argsort(tf.Session().run(tf.constant([2**60 + 1, 2**60], tf.int64))))
    """
    assert output_of(convert(program)) == "[1 0]\n"
