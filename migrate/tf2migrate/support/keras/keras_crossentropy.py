"""Cross-entropies of probabilities that are close to 0 or 1, as in Keras 2."""

import functools
from typing import Any

import keras


def without_logits(probabilities: Any) -> Any:
    """Has a cross-entropy clip them, as in Keras 2.2. Keras 3 would go back to their logits."""
    return keras.ops.copy(probabilities)


def clipped_binary_crossentropy(target: Any, output: Any, from_logits: bool = False) -> Any:
    """That of Keras 2.2's backend. Today's adds an epsilon after clipping."""
    if not from_logits:
        chance = keras.ops.clip(output, keras.config.epsilon(), 1 - keras.config.epsilon())
        output = keras.ops.log(chance / (1 - chance))
    return keras.ops.softplus(output) - keras.ops.cast(target, output.dtype) * output


def from_known_logits(crossentropy: Any) -> Any:
    """Has the backend's function use the logits of a sigmoid or softmax, as Keras 2.3's did."""

    @functools.wraps(crossentropy)
    def compute(
        target: Any, output: Any, from_logits: bool = False, *args: Any, **rest: Any
    ) -> Any:
        if not from_logits and hasattr(output, "_keras_logits"):
            output, from_logits = output._keras_logits, True
        return crossentropy(target, output, from_logits, *args, **rest)

    return compute
