"""The interpreter follows tensors through each feature of Python.

Each program has the placeholders a, b and c. The test states which of them its runs need and feed.
"""

import textwrap

import pytest

from running import as_files
from tf2migrate.analysis.graph import Role, ancestors, nodes_in
from tracing import trace_of

HEAD = """\
import collections, contextlib, functools, itertools, sys
import tensorflow as tf
a = tf.placeholder(tf.float32, name="a")
b = tf.placeholder(tf.float32, name="b")
c = tf.placeholder(tf.float32, name="c")
sess = tf.Session()
unknown = len(open("data").read())
"""


def runs_of(code, modules=None):
    trace = trace_of(as_files(modules or {}) | {"main.py": HEAD + textwrap.dedent(code)})
    assert trace.runs
    return trace.runs


def letters(nodes):
    placeholders = {node for node in nodes if node.role is Role.PLACEHOLDER}
    return "".join(sorted(node.expression.keywords[0].value.value for node in placeholders))


def needed(code, modules=None):
    runs = runs_of(code, modules)
    return letters(ancestors(node for run in runs for node in nodes_in(run.fetches, run.site.time)))


NAMES_AND_FUNCTIONS = {
    "rebinding": ("t = a\nt = b + 1", "b"),
    "swap": ("t, u = a, b\nt, u = u, t", "b"),
    "chained assignment": ("u = t = a * c", "ac"),
    "augmented assignment": ("t = a\nt += b", "ab"),
    "walrus": ("(t := b * 2)", "b"),
    "nested unpacking": ("_, (_, t) = a, [c, b]", "b"),
    "each call on its own": ("def f(v): return v * 2\nu = f(a)\nt = f(b)", "b"),
    "keywords": ("def f(v, w): return w\nt = f(w=a, v=b)", "a"),
    "default": ("u = a\ndef f(v=u): return v\nu = b\nt = f()", "a"),
    "star arguments": ("def f(*vs): return vs[1]\nt = f(*[a, b], c)", "b"),
    "keyword arguments": ("def f(**vs): return vs['k']\nt = f(j=a, **{'k': c})", "c"),
    "closure": ("def f(v): return lambda: v\ng, h = f(a), f(b)\nt = g()", "a"),
    "late binding": ("fs = [lambda: v for v in (a, b)]\nt = fs[0]()", "b"),
    "global": ("t = a\ndef f():\n global t\n t = b\nf()", "b"),
    "local shadows global": ("t = a\ndef f():\n t = b\nf()", "a"),
    "nonlocal": (
        "def f():\n v = a\n def g():\n  nonlocal v\n  v = c\n g()\n return v\nt = f()",
        "c",
    ),
    "decorator": (
        "def plus(f):\n @functools.wraps(f)\n def g(v): return f(v) + c\n return g\n"
        "@plus\ndef f(v): return v\nt = f(a)",
        "ac",
    ),
    "partial": ("def f(v, w): return v\nt = functools.partial(f, b)(a)", "b"),
    "recursion": ("def f(vs): return vs[0] + f(vs[1:]) if vs else 0\nt = f([a, c])", "ac"),
    "recursion of unknown depth": (
        "def f(n): return f(n - 1) * b if n else a\nt = f(unknown)",
        "ab",
    ),
    "generator": ("def f():\n yield a\n yield from [b, c]\nt = list(f())[1]", "b"),
    "map": ("t = list(map(lambda v: v * c, [a, b]))[0]", "ac"),
    "reduce": ("t = functools.reduce(tf.add, [a, b])", "ab"),
}
CLASSES = {
    "two instances": ("class K:\n def __init__(s, v): s.v = v\nk, j = K(a), K(b)\nt = k.v", "a"),
    "class attribute": ("class K:\n v = a\nk, j = K(), K()\nj.v = b\nt = k.v", "a"),
    "override": (
        "class K:\n def f(s): return s.g()\n def g(s): return a\n"
        "class L(K):\n def g(s): return b\nt = L().f()",
        "b",
    ),
    "diamond": (
        "class K:\n def f(s): return a\nclass L(K):\n def f(s): return super().f() + b\n"
        "class M(K):\n def f(s): return c\nclass N(L, M): pass\nt = N().f()",
        "bc",
    ),
    "base called by name": (
        "class K:\n def __init__(s): s.v = b\n"
        "class L(K):\n def __init__(s): K.__init__(s)\nt = L().v",
        "b",
    ),
    "property": ("class K:\n @property\n def v(s): return c\nt = K().v", "c"),
    "property setter": (
        "class K:\n @property\n def v(s): return s.w\n @v.setter\n def v(s, v): s.w = v + b\n"
        "k = K()\nk.v = a\nt = k.v",
        "ab",
    ),
    "static and class methods": (
        "class K:\n @staticmethod\n def f(v): return v\n @classmethod\n def g(k): return k.f(b)\n"
        "t = K.g()",
        "b",
    ),
    "call": ("class K:\n def __call__(s, v): return v + c\nt = K()(a)", "ac"),
    "getitem": ("class K:\n def __getitem__(s, i): return [a, b][i]\nt = K()[1]", "b"),
    "operator": ("class K:\n def __add__(s, v): return v * c\nt = K() + a", "ac"),
    "getattr and setattr": (
        "class K: pass\nk = K()\nsetattr(k, 'v1', b)\nt = getattr(k, 'v%d' % 1)",
        "b",
    ),
    "alias": ("class K: pass\nk = j = K()\nk.v = a\nj.v = c\nt = k.v", "c"),
    "dataclass": (
        "import dataclasses\n@dataclasses.dataclass\nclass K:\n v: int\n w: int\nt = K(a, b).w",
        "b",
    ),
}
CONTAINERS = {
    "append through an alias": ("vs = ws = [a]\nws.append(b)\nt = vs[-1]", "b"),
    "copy": ("vs = [a]\nws = list(vs)\nws.append(b)\nt = vs[-1]", "a"),
    "in-place addition": ("vs = ws = [a]\nws += [c]\nt = vs[-1]", "c"),
    "slice": ("t = [a, b, c][::-1][:2]", "bc"),
    "pop and insert": ("vs = [a, b]\nvs.insert(0, c)\nvs.pop()\nt = vs", "ac"),
    "item assignment": ("t = [a, b]\nt[0] = c", "bc"),
    "dict": ("d = {'k': a}\nd.update(k=b, j=c)\nt = d['k']", "b"),
    "get with a default": ("t = {'k': a}.get('j', c)", "c"),
    "unknown key": ("t = {'k': a, 'j': b}[sys.stdin.readline()]", "ab"),
    "formatted key": ("d = {f'k{i}': v for i, v in enumerate([a, b])}\nt = d['k' + str(1)]", "b"),
    "defaultdict": (
        "d = collections.defaultdict(list)\nd[0].append(a)\nd[1].append(b)\nt = d[1]",
        "b",
    ),
    "filtered comprehension": ("t = [v for i, v in enumerate([a, b, c]) if i != 1]", "ac"),
    "zip of a star": ("t, _ = zip(*[(a, b), (c, b)])", "ac"),
    "chain": ("t = list(itertools.chain([a], [b]))[1]", "b"),
    "comprehension scope": ("t = a\n[t for t in (b, c)]", "a"),
}
CONTROL_FLOW = {
    "known test": ("t = a if len([1]) == 1 else b", "a"),
    "unknown test": ("if unknown: t = a\nelse: t = b", "ab"),
    "one-sided branch": ("t = a\nif unknown: t = c", "ac"),
    "or": ("t = None or b", "b"),
    "early return": ("def f():\n if unknown: return a\n return b\nt = f()", "ab"),
    "raising branch": ("t = a\nif unknown:\n t = b\n raise ValueError", "a"),
    "known loop": ("for t in (a, b): pass", "b"),
    "break": ("for i, t in enumerate((a, b, c)):\n if i == 1: break", "b"),
    "continue": ("for i, v in enumerate((a, b)):\n if i: continue\n t = v", "a"),
    "loop else": ("for t in (a,): pass\nelse: t = c", "c"),
    "value that takes turns to arrive": (
        "t, u, v = a, b, c\nfor _ in range(unknown): t, u = u, v",
        "abc",
    ),
    "while": ("t = a\nwhile unknown: t = t * b", "ab"),
    "except": ("try:\n t = a\n open('data')\nexcept OSError: t = b", "ab"),
    "finally": ("try: t = a\nfinally: t = c", "c"),
    "with": (
        "class K:\n def __enter__(s): return b\n def __exit__(s, *_): pass\nwith K() as t: pass",
        "b",
    ),
    "contextmanager": ("@contextlib.contextmanager\ndef f(): yield c\nwith f() as t: pass", "c"),
    "match": ("match unknown:\n case 1: t = a\n case _: t = b", "ab"),
}
FEATURES = NAMES_AND_FUNCTIONS | CLASSES | CONTAINERS | CONTROL_FLOW


@pytest.mark.parametrize("feature", FEATURES)
def test_a_fetch_is_traced_to_its_placeholders(feature):
    code, expected = FEATURES[feature]
    assert needed(f"{code}\nsess.run(t)\n") == expected


MODULES = {
    "pick.py": "def first(v, w): return v\ndef second(v, w): return w\nheld = []\n",
    "package/__init__.py": "from .inner import chosen\n",
    "package/inner.py": "from . import sibling\nchosen = sibling.second\n",
    "package/sibling.py": "from pick import *\n",
    "limited.py": "__all__ = ['second']\nfrom pick import second, second as first\n",
}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import pick\nt = pick.first(a, b)", "a"),
        ("import pick as p\nt = p.second(a, b)", "b"),
        ("from pick import second as first\nt = first(a, b)", "b"),
        ("from pick import *\nt = first(a, b)", "a"),
        ("from pick import first\nfrom limited import *\nt = first(a, b)", "a"),
        ("from package import chosen\nt = chosen(a, b)", "b"),
        ("import package.sibling\nt = package.sibling.first(a, b)", "a"),
        ("import pick\nfrom package.sibling import held\nheld.append(c)\nt = pick.held", "c"),
        ("import pick\npick.first = pick.second\nt = pick.first(a, b)", "b"),
        ("def f():\n import pick\n return pick.second\nt = f()(a, b)", "b"),
        ("from tensorflow import nn as n\nt = n.relu(c)", "c"),
        ("import tensorflow.compat.v1 as v1\nadd = v1.add\nt = add(a, c)", "ac"),
    ],
)
def test_imports_are_followed(code, expected):
    assert needed(f"{code}\nsess.run(t)\n", MODULES) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("feed = {a: 1, c: 2}", "ac"),
        ("feed = {}\nfeed[b] = 1", "b"),
        ("feed = {a: 1}\nfeed.update({b: 1})", "ab"),
        ("feed = {a: 1}\nother = feed.copy()\nother[b] = 1", "a"),
        ("feed = {**{a: 1}, c: 2}", "ac"),
        ("feed = dict(zip([a, b], open('data')))", "ab"),
        ("inputs = {'k': a, 'j': b}\nfeed = {inputs[key]: 1 for key in ['j']}", "b"),
        ("def fill(d): d[c] = 1\nfeed = {}\nfill(feed)", "c"),
    ],
)
def test_feeds_are_found_however_they_are_built(code, expected):
    (run,) = runs_of(f"{code}\nsess.run(a, feed)\n")
    assert letters(node for entry in run.feeds for node in nodes_in(entry.key)) == expected


def test_a_feed_under_an_unknown_test_is_not_certain():
    (run,) = runs_of("feed = {a: 1}\nif unknown: feed[b] = 2\nsess.run(a, feed)\n")
    assert {letters([entry.key]): entry.certain for entry in run.feeds} == {"a": True, "b": False}
