"""The optimizers of contrib."""

from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from tf2migrate.support.training.optimizers import (
    AdamOptimizer,
    MomentumOptimizer,
    _apply_kernel,
    _sum_repeats,
)


def _decay(variable: Any, gradient: Any, share: Any) -> None:
    """Shrink the variable; if the gradient is sparse, only its rows."""
    if isinstance(gradient, tf.IndexedSlices):
        rows = tf.unique(gradient.indices).y
        variable.scatter_sub(tf.IndexedSlices(share * tf.gather(variable, rows), rows))
    else:
        variable.assign_sub(share * variable)


class AdamWOptimizer(AdamOptimizer):
    """Adam after a weight decay that, unlike that of Keras, is not scaled by the learning rate."""

    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "AdamW",
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, name=name)
        self.settings["weight_decay"] = weight_decay

    def _update(self, variable: Any, gradient: Any, m: Any, v: Any, **numbers: Any) -> None:
        _decay(variable, gradient, numbers.pop("weight_decay"))
        super()._update(variable, gradient, m, v, **numbers)


class MomentumWOptimizer(MomentumOptimizer):
    """Momentum after a weight decay that is not scaled by the learning rate."""

    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "MomentumW",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(learning_rate, momentum, name=name, use_nesterov=use_nesterov)
        self.settings["weight_decay"] = weight_decay

    def _update(self, variable: Any, gradient: Any, accum: Any, **numbers: Any) -> None:
        _decay(variable, gradient, numbers.pop("weight_decay"))
        super()._update(variable, gradient, accum, **numbers)


class AdaMaxOptimizer(AdamOptimizer):
    """Adam with the largest recent gradient in the place of the mean square."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "AdaMax",
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, name=name)
        del self.powers["beta2_power"]

    def _update(self, variable: Any, gradient: Any, m: Any, v: Any, **numbers: Any) -> None:
        if not isinstance(gradient, tf.IndexedSlices):
            _apply_kernel("AdaMax", variable, gradient, m=m, v=v, **numbers)
            return
        rows, beta1 = _sum_repeats(gradient), numbers["beta1"]
        mean = beta1 * tf.gather(m, rows.indices) + (1 - beta1) * rows.values
        peak = tf.maximum(numbers["beta2"] * tf.gather(v, rows.indices), tf.abs(rows.values))
        m.scatter_update(tf.IndexedSlices(mean, rows.indices))
        v.scatter_update(tf.IndexedSlices(peak, rows.indices))
        step = numbers["lr"] / (1 - numbers["beta1_power"]) * mean / (peak + numbers["epsilon"])
        variable.scatter_sub(tf.IndexedSlices(step, rows.indices))


class OptimizerState:
    """The variables that an optimizer has at the time when they are listed."""

    def __init__(self, optimizer: Any) -> None:
        self._optimizer = optimizer

    def __iter__(self) -> Iterator[Any]:
        yield from self._optimizer.variables()
