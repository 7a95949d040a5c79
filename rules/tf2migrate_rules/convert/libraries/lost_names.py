"""Every other name that numpy, SciPy and the like have lost. tools/removed_names.py lists them."""

from tf2migrate.rule import Example, Kind, Rule
from tf2migrate_rules.convert.libraries.removed_names import LOST

rule = Rule(
    "lost-library-name",
    "Its library has removed this name.",
    """
    The program would fail at this name, so it is not converted until the name is replaced. The
    list has what numpy, SciPy, scikit-learn, pandas, networkx and matplotlib offered on Python 3.7
    and lack today, unless another rule rewrites it.
    """,
    Kind.MANUAL,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf

            print(tf.Session().run(tf.constant(np.npv(0.1, [-5.0, 7.0]))))
            """
        )
    ],
)

for _module, _names in LOST.items():
    rule.manual(
        [f"{_module}.{name}" for name in _names.split()],
        f"Today's {_module.partition('.')[0]} lacks it. Its release notes name the successor.",
    )
# These went before the last releases for Python 3.7, or belong to libraries that are not listed.
_EARLIER = """
    matplotlib.pyplot.hold matplotlib.pyplot.ishold
    matplotlib.mlab.griddata pandas.Panel pandas.stats pandas.rolling_mean pandas.rolling_std
    pandas.ewma scipy.weave seaborn.apionly seaborn.factorplot seaborn.tsplot
    sklearn.mixture.GMM sklearn.neighbors.LSHForest
"""
rule.manual(_EARLIER.split(), "Its library has removed it. The release notes name the successor.")
rule.manual(["scipy.interpolate.interp2d"], "Use `RectBivariateSpline`, and transpose the values.")
rule.manual(["pandas.np"], "Import numpy itself.")
