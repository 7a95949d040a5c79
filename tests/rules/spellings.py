"""One small training program, spelt flat, as a class and across modules.

`$name` is state, `$forward` the forward pass, and `# cause` marks the line to be found.
"""

import re
from dataclasses import dataclass
from textwrap import dedent, indent

SPELLINGS = ["flat", "class", "modules"]
_IMPORTS = "import math\n\nimport numpy as np\nimport tensorflow as tf\n\n"
_DATA = """\
x = tf.constant([[1.0, 2.0], [0.5, -1.0], [-1.5, 0.3]])
y = tf.constant([[1.0], [0.0], [2.0]])
"""
_SHOW = "print('%.5f %.5f %.5f' % (loss, tf.reduce_sum($w), tf.reduce_sum($b)))\n"

WEIGHTS = "$w = tf.Variable([[0.5], [-0.3]])\n$b = tf.Variable([0.1])\n"
ADAM = "$optimizer = tf.keras.optimizers.Adam(0.1)\n"
LOSS = "loss = tf.reduce_mean(tf.square($forward(x) - y))\n"
TAPE = "with tf.GradientTape() as tape:\n"
GRADIENTS = "grads = tape.gradient(loss, [$w, $b])\n"
APPLY = "$optimizer.apply_gradients(zip(grads, [$w, $b]))\n"
RECORDED = f"{TAPE}    {LOSS}"


def cause(line):
    return line.removesuffix("\n") + "  # cause\n"


@dataclass(frozen=True)
class Training:
    setup: str = WEIGHTS + ADAM
    forward: str = "return tf.tanh(tf.matmul(x, $w)) + $b\n"
    step: str = RECORDED + GRADIENTS + APPLY
    compiled: bool = False

    def files(self, spelling):
        return getattr(self, f"_{spelling}")()

    def _function(self, name, parameters, body, compiled=False):
        return "@tf.function\n" * compiled + f"def {name}({parameters}):\n{indent(body, '    ')}\n"

    def _step(self, parameters):
        return self._function("step", parameters, self.step + "return loss\n", self.compiled)

    def _flat(self):
        text = _IMPORTS + _DATA + self.setup + self._function("forward", "x", self.forward)
        text += self._step("x, y") if self.compiled else ""
        turn = "loss = step(x, y)\n" if self.compiled else self.step
        return {"main.py": (text + _loop(turn + _SHOW)).replace("$", "")}

    def _class(self):
        body = self._function("__init__", "self", self.setup)
        body += self._function("forward", "self, x", self.forward) + self._step("self, x, y")
        text = f"{_IMPORTS}class Model:\n{indent(body, '    ')}".replace("$", "self.")
        turn = "loss = model.step(x, y)\n" + _SHOW.replace("$", "model.")
        return {"main.py": f"{text}{_DATA}model = Model()\n{_loop(turn)}"}

    def _modules(self):
        model = _IMPORTS + self.setup + self._function("forward", "x", self.forward)
        training = f"import model\n{_IMPORTS}{self._step('x, y')}"
        main = f"import model\nimport training\n{_IMPORTS}{_DATA}"
        main += _loop("loss = training.step(x, y)\n" + _SHOW)
        return {
            "model.py": model.replace("$", ""),
            "training.py": training.replace("$", "model."),
            "main.py": main.replace("$", "model."),
        }


def _loop(body):
    return "for turn in range(4):\n" + indent(dedent(body), "    ")


def causes(files):
    return {
        (path, number)
        for path, text in files.items()
        for number, line in enumerate(text.splitlines(), 1)
        if re.search(r"# cause$", line)
    }
