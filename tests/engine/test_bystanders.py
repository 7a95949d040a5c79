"""A script that never comes to the graph is no part of a conversion that did not ask for it."""

from running import conversion_of, convert, output_of

FILES = {
    "kit/__init__.py": "from kit.model import double\nfrom kit.words import greeting\n",
    "kit/words.py": "greeting = 'hello'\n",
    "kit/model.py": """
        import tensorflow as tf

        def double(value):
            x = tf.placeholder(tf.float32, [])
            return tf.Session().run(2 * x, {x: value})
    """,
    "train.py": "import kit\nprint(kit.double(2))\n",
    "other.py": "import kit\nimport numpy as np\nprint(kit.double(np.float(3)))\n",
    "main.py": "import kit\nimport numpy as np\nprint(len(kit.greeting), 0 if kit else np.float)\n",
}


def test_it_is_left_alone_and_still_runs():
    conversion = conversion_of(FILES, ["train.py"])
    assert not [finding for finding in conversion.findings if finding.kind == "manual"]
    converted = convert(FILES, ["train.py"])
    assert converted["main.py"] == FILES["main.py"]
    assert output_of(converted).split() == ["5", "0"]


def test_a_script_that_calls_the_model_is_converted_along():
    assert "np.float(" not in convert(FILES, ["train.py"])["other.py"]
