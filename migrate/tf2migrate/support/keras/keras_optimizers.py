"""The update rules and the `decay` of Keras 2's optimizers."""

import dataclasses
from typing import Any

import keras
import tensorflow as tf


class _Decaying(keras.optimizers.Optimizer):
    """Divides the rate by `1 + decay * iterations`. Callbacks can still set the rate."""

    def __init__(self, *args: Any, decay: float = 0.0, **options: Any) -> None:
        super().__init__(*args, **options)
        self.decay = float(decay)

    def decayed(self, rate: Any, dtype: Any) -> Any:
        return tf.cast(rate, dtype) / (1 + self.decay * tf.cast(self.iterations, dtype))

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        super().update_step(gradient, variable, self.decayed(learning_rate, variable.dtype))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "decay": self.decay}


class Keras2SGD(_Decaying, keras.optimizers.SGD):
    """SGD with `decay`."""


class Keras2Adam(_Decaying, keras.optimizers.Adam):
    """Adam with `decay`."""

    def get_weights(self) -> list[Any]:
        """The count of steps, all first moments, then all second ones; nothing before a step."""
        kinds = ("_momentum", "_velocity", "_velocity_hat")
        slots = [each for kind in kinds for each in self.variables if each.name.endswith(kind)]
        return [each.numpy() for each in (self.iterations, *slots)] if slots else []


class Keras2Adamax(_Decaying, keras.optimizers.Adamax):
    """Adamax with `decay`."""


class Keras2Adadelta(_Decaying, keras.optimizers.Adadelta):
    """Adadelta with `decay`."""


class _OwnRule(_Decaying):
    """An optimizer whose `change` gets the gradient and the variable's slots."""

    slot_count = 1

    def __init__(self, learning_rate: Any, settings: dict[str, float], **options: Any) -> None:
        super().__init__(learning_rate=learning_rate, **options)
        self.settings = settings

    def build(self, variables: Any) -> None:
        if not self.built:
            super().build(variables)
            start = keras.initializers.Constant(self.settings.get("initial_accumulator_value", 0))
            self.slots = [
                [self.add_variable_from_reference(each, "slot", start) for each in variables]
                for _ in range(self.slot_count)
            ]

    def change(self, gradient: Any, *slots: Any) -> Any:
        raise NotImplementedError

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        slots = [kind[self._get_variable_index(variable)] for kind in self.slots]
        change = self.change(tf.convert_to_tensor(gradient), *slots)
        self.assign_sub(variable, self.decayed(learning_rate, variable.dtype) * change)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **self.settings}


class Keras2RMSprop(_OwnRule):
    """Adds epsilon after the root. Keras 3 adds it before, which damps small gradients."""

    def __init__(
        self, learning_rate: Any = 0.001, rho: float = 0.9, epsilon: float = 1e-7, **options: Any
    ) -> None:
        super().__init__(learning_rate, {"rho": rho, "epsilon": epsilon}, **options)

    def change(self, gradient: Any, *slots: Any) -> Any:
        rho = self.settings["rho"]
        squares = rho * slots[0] + (1 - rho) * tf.square(gradient)
        self.assign(slots[0], squares)
        return gradient / (tf.sqrt(squares) + self.settings["epsilon"])


class Keras2Adagrad(_OwnRule):
    """Adds epsilon after the root, and starts its sums at zero."""

    def __init__(
        self,
        learning_rate: Any = 0.01,
        initial_accumulator_value: float = 0.0,
        epsilon: float = 1e-7,
        **options: Any,
    ) -> None:
        settings = {"initial_accumulator_value": initial_accumulator_value, "epsilon": epsilon}
        super().__init__(learning_rate, settings, **options)

    def change(self, gradient: Any, *slots: Any) -> Any:
        squares = slots[0] + tf.square(gradient)
        self.assign(slots[0], squares)
        return gradient / (tf.sqrt(squares) + self.settings["epsilon"])


class Keras2Nadam(_OwnRule):
    """Warms its momentum up over thousands of steps, where Keras 3 takes dozens."""

    slot_count = 2

    def __init__(
        self,
        learning_rate: Any = 0.002,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-7,
        schedule_decay: float = 0.004,
        **options: Any,
    ) -> None:
        betas = {"beta_1": beta_1, "beta_2": beta_2, "schedule_decay": schedule_decay}
        super().__init__(learning_rate, {**betas, "epsilon": epsilon}, **options)
        self.product = self.add_variable((), "ones", name="momentum_product")

    def _momentum(self, ahead: int) -> Any:
        power = tf.cast(self.iterations + ahead, tf.float32) * self.settings["schedule_decay"]
        return self.settings["beta_1"] * (1 - 0.5 * 0.96**power)

    def apply(self, *args: Any, **options: Any) -> None:
        self.product.assign(self.product * self._momentum(1))
        super().apply(*args, **options)

    def change(self, gradient: Any, *slots: Any) -> Any:
        beta_1, beta_2 = self.settings["beta_1"], self.settings["beta_2"]
        mean = beta_1 * slots[0] + (1 - beta_1) * gradient
        squares = beta_2 * slots[1] + (1 - beta_2) * tf.square(gradient)
        self.assign(slots[0], mean)
        self.assign(slots[1], squares)
        now, then, product, step = (
            tf.cast(value, gradient.dtype)
            for value in (self._momentum(1), self._momentum(2), self.product, self.iterations + 1)
        )
        ahead = (1 - now) * gradient / (1 - product) + then * mean / (1 - product * then)
        return ahead / (tf.sqrt(squares / (1 - beta_2**step)) + self.settings["epsilon"])


def optimizer_named(optimizer: Any, release: str) -> Any:
    """The optimizer that a name stood for in a release of Keras 2. Others pass through."""
    if not isinstance(optimizer, str):
        return optimizer
    kinds = {"rmsprop": Keras2RMSprop, "adagrad": Keras2Adagrad, "nadam": Keras2Nadam}
    if (name := optimizer.lower()) == "adagrad" and release.startswith("tf"):
        return Keras2Adagrad(0.001, initial_accumulator_value=0.1)
    if release.startswith("tf"):
        return kinds[name](0.001) if name in kinds else name
    made = kinds[name]() if name in kinds else keras.optimizers.get(name)
    made.learning_rate = {"adadelta": 1.0, "adamax": 0.002}.get(name, made.learning_rate)
    return made


def optimizer_for_another_model(optimizer: Any) -> Any:
    """Keras 3 ties an optimizer to one model. A later one gets its own slots, at the same rate."""
    if isinstance(optimizer, keras.optimizers.Optimizer) and getattr(optimizer, "in_use", False):
        first, optimizer = optimizer, optimizer.from_config(optimizer.get_config())
        optimizer._iterations, optimizer._learning_rate = first._iterations, first._learning_rate
    optimizer.in_use = True
    return optimizer


@dataclasses.dataclass
class Update:
    """A variable's next value. A step computes them all before it assigns any."""

    variable: Any
    value: Any

    @classmethod
    def add(cls, variable: Any, amount: Any) -> "Update":
        return cls(variable, variable + amount)

    @classmethod
    def subtract(cls, variable: Any, amount: Any) -> "Update":
        return cls(variable, variable - amount)


class UpdatesOptimizer:
    """The base of the program's own optimizers, whose `get_updates` lists the next values."""

    def __init__(self, **clipping: float) -> None:
        vars(self).update(clipping, updates=[], weights=[])
        self._slots: dict[tuple[int, ...], list[Any]] = {}

    def __getattr__(self, name: str) -> Any:
        other = {"lr": "learning_rate", "learning_rate": "lr"}.get(name)
        if other not in vars(self):
            raise AttributeError(name)
        return vars(self)[other]

    def __setattr__(self, name: str, value: Any) -> None:
        rate = getattr(self, name, None) if name == "learning_rate" else None
        if isinstance(rate, tf.Variable):  # As callbacks set it.
            rate.assign(value)
        else:
            super().__setattr__(name, value)

    def get_config(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("clipnorm", "clipvalue") if name in vars(self)
        }

    @staticmethod
    def unchanged(method: Any) -> Any:
        """Stands where Keras 2 had decorators for its graph."""
        return method

    def get_updates(self, loss: Any, params: Any) -> Any:
        raise NotImplementedError

    def get_gradients(self, loss: Any, params: Any) -> Any:
        """The step's gradients, clipped."""
        gradients = [self._gradients[id(param)] for param in params]
        if limit := vars(self).get("clipnorm"):
            gradients = tf.clip_by_global_norm(gradients, limit)[0]
        if limit := vars(self).get("clipvalue"):
            gradients = [tf.clip_by_value(gradient, -limit, limit) for gradient in gradients]
        return gradients

    def _updates(self, gradients: Any, params: Any, creator: Any) -> Any:
        self._gradients = dict(zip(map(id, params), gradients, strict=True))
        with tf.variable_creator_scope(creator):
            return self.get_updates(loss=None, params=params)

    def apply(self, gradients: Any, weights: Any) -> None:
        """`get_updates` makes its slots in a dry run, and is handed the same ones afterwards."""
        params = [weight.value for weight in weights]
        if (key := tuple(map(id, params))) not in self._slots:
            made = self._slots[key] = []

            def record(make: Any, **options: Any) -> Any:
                made.append(make(**options))
                return made[-1]

            with tf.init_scope():
                self._updates([tf.zeros_like(param) for param in params], params, record)
        slots = iter(self._slots[key])
        updates = self._updates(gradients, params, lambda *_, **__: next(slots))
        pairs = [(u.variable, u.value) if isinstance(u, Update) else u for u in updates]
        for variable, value in [(variable, tf.identity(value)) for variable, value in pairs]:
            variable.assign(tf.cast(value, variable.dtype))
        for weight in (weight for weight in weights if weight.constraint):
            weight.assign(weight.constraint(weight))


def apply_step(optimizer: Any, gradients: Any, weights: Any) -> None:
    """Gradients are made dense, since Keras 3 squares an embedding's repeated rows one by one."""
    pairs = [(g, weight) for g, weight in zip(gradients, weights, strict=True) if g is not None]
    if weights and not pairs:
        raise ValueError("The loss depends on none of the weights that are to be trained.")
    if pairs:
        optimizer.apply([tf.convert_to_tensor(g) for g, _ in pairs], [w for _, w in pairs])
