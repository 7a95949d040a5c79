"""TF1's optimizers: the same arithmetic, starting values and treatment of sparse gradients."""

from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf


def _current(setting: Any) -> Any:
    """The present value of a number, variable or function. Floats become float32, as in TF1."""
    return tf.convert_to_tensor(setting() if callable(setting) else setting)


def _sum_repeats(gradient: Any) -> Any:
    """Give a sparse gradient one row for each index."""
    if not isinstance(gradient, tf.IndexedSlices):
        return gradient
    indices, places = tf.unique(gradient.indices)
    values = tf.math.unsorted_segment_sum(gradient.values, places, tf.size(indices))
    return tf.IndexedSlices(values, indices)


def _apply_kernel(kernel: str, variable: Any, gradient: Any, **inputs: Any) -> None:
    """Update the variable and its slots in place; if the gradient is sparse, only its rows."""
    inputs = {key: x.handle if isinstance(x, tf.Variable) else x for key, x in inputs.items()}
    if isinstance(gradient, tf.IndexedSlices):
        rows = _sum_repeats(gradient)
        update = getattr(tf.raw_ops, "ResourceSparseApply" + kernel)
        update(var=variable.handle, grad=rows.values, indices=rows.indices, **inputs)
    else:
        getattr(tf.raw_ops, "ResourceApply" + kernel)(var=variable.handle, grad=gradient, **inputs)


def _apply_formula(formula: Callable[..., Any], gradient: Any, *state: Any) -> None:
    """Set `state` to `formula(gradient, *state)`, for updates whose kernel no GPU has."""
    with tf.device(state[0].device):
        if isinstance(gradient, tf.IndexedSlices):
            rows = _sum_repeats(gradient)
            results = formula(rows.values, *(tf.gather(part, rows.indices) for part in state))
            for part, result in zip(state, results, strict=True):
                part.scatter_update(tf.IndexedSlices(result, rows.indices))
        else:
            for part, result in zip(state, formula(gradient, *state), strict=True):
                part.assign(result)


def _shrink(value: Any, amount: Any) -> Any:
    """Move each element towards zero, and no further."""
    return tf.sign(value) * tf.maximum(tf.abs(value) - amount, 0)


class Optimizer:
    """Applies gradients. Settings may be numbers, variables or functions without arguments."""

    def __init__(self, name: str, slot_starts: dict[str, float], **settings: Any) -> None:
        self.name = name
        self.slot_starts = slot_starts
        self.settings = settings
        self.slots: dict[Any, dict[str, Any]] = {}
        self.powers: dict[str, Any] = {}
        # if-used: _WaitingSlots
        self.has_been_applied = False

    def new_slots(self, variable: Any) -> dict[str, Any]:
        """Create the state that this optimizer keeps for one variable."""
        name = f"{variable.name.partition(':')[0]}/{self.name}"
        return {
            slot: tf.Variable(start + tf.zeros_like(variable), trainable=False, name=name)
            for slot, start in self.slot_starts.items()
        }

    def slots_of(self, variable: Any) -> dict[str, Any]:
        """The state kept for a variable, created at first use on its device."""
        if variable.ref() not in self.slots:
            with tf.init_scope(), tf.device(variable.device):
                self.slots[variable.ref()] = self.new_slots(variable)
        return self.slots[variable.ref()]

    def get_slot(self, var: Any, name: str) -> Any:
        """One slot of a variable, or None if the optimizer has no slot of that name."""
        return self.slots_of(var).get(name)

    def get_slot_names(self) -> list[str]:
        """The names that `get_slot` takes."""
        return sorted(self.slot_starts)

    def variables(self) -> list[Any]:
        """All state that the optimizer has created so far."""
        slots = [slot for group in self.slots.values() for slot in group.values()]
        return sorted([*self.powers.values(), *slots], key=lambda state: state.name)

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, Any]],
        global_step: Any = None,
        name: str | None = None,
        *,
        learning_rate: Any = None,
    ) -> Any:
        """Take one step, skipping None gradients. `learning_rate` overrides the optimizer's."""
        pairs = [pair for pair in grads_and_vars if pair[0] is not None]
        if not pairs:
            raise ValueError("No gradients provided for any variable")
        settings = self.settings | self.powers
        if learning_rate is not None:
            settings["lr"] = learning_rate
        # if-used: apply_gradients(learning_rate)
        if settings["lr"] is None:
            raise ValueError(f"{self.name} has no learning rate; pass one to apply_gradients")
        values = {key: _current(value) for key, value in settings.items()}
        # if-used: _WaitingSlots
        self.has_been_applied = True
        for gradient, given in pairs:
            # A Keras weight wraps the real variable.
            variable = given if isinstance(given, tf.Variable) else given.value
            if not isinstance(gradient, tf.IndexedSlices):
                gradient = tf.convert_to_tensor(gradient, variable.dtype)
            numbers = {key: tf.cast(value, variable.dtype) for key, value in values.items()}
            self._update(variable, gradient, *self.slots_of(variable).values(), **numbers)
            if given.constraint:
                variable.assign(given.constraint(variable))
        for key, power in self.powers.items():
            power.assign(values[key] * values[key.removesuffix("_power")])
        if global_step is not None:
            global_step.assign_add(1)
        return tf.no_op()

    _update: Any  # (variable, gradient, *slots, **settings), which each subclass defines


class GradientDescentOptimizer(Optimizer):
    """Plain gradient descent."""

    def __init__(
        self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent"
    ) -> None:
        super().__init__(name, {}, lr=learning_rate)

    def _update(self, variable: Any, gradient: Any, lr: Any) -> None:
        if isinstance(gradient, tf.IndexedSlices):
            variable.scatter_sub(tf.IndexedSlices(gradient.values * lr, gradient.indices))
        else:
            tf.raw_ops.ResourceApplyGradientDescent(var=variable.handle, alpha=lr, delta=gradient)


class MomentumOptimizer(Optimizer):
    """Momentum whose velocity, unlike that of Keras, does not contain the learning rate."""

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(name, {"momentum": 0.0}, lr=learning_rate, momentum=momentum)
        self.use_nesterov = use_nesterov

    def _update(self, variable: Any, gradient: Any, accum: Any, **numbers: Any) -> None:
        def formula(slope: Any, value: Any, velocity: Any) -> Any:
            velocity = velocity * numbers["momentum"] + slope
            step = slope + velocity * numbers["momentum"] if self.use_nesterov else velocity
            return value - numbers["lr"] * step, velocity

        if isinstance(gradient, tf.IndexedSlices):
            _apply_formula(formula, gradient, variable, accum)
        else:
            numbers["use_nesterov"] = self.use_nesterov
            _apply_kernel("Momentum", variable, gradient, accum=accum, **numbers)


class AdamOptimizer(Optimizer):
    """Adam. All `apply_gradients` calls share one bias correction; every row decays each step."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        slots = {"m": 0.0, "v": 0.0}
        super().__init__(name, slots, lr=learning_rate, beta1=beta1, beta2=beta2, epsilon=epsilon)
        with tf.init_scope():
            for key, beta in (("beta1_power", beta1), ("beta2_power", beta2)):
                self.powers[key] = tf.Variable(_current(beta), trainable=False, name=key)

    def _update(self, variable: Any, gradient: Any, m: Any, v: Any, **numbers: Any) -> None:
        if isinstance(gradient, tf.IndexedSlices):
            rows = tf.shape(variable)[0]
            gradient = tf.math.unsorted_segment_sum(gradient.values, gradient.indices, rows)
        handles = {"var": variable.handle, "m": m.handle, "v": v.handle}
        tf.raw_ops.ResourceApplyAdam(grad=gradient, **handles, **numbers)


def _corrected_rate(numbers: dict[str, Any]) -> Any:
    """Adam's learning rate after its bias correction."""
    return numbers["lr"] * tf.sqrt(1 - numbers["beta2_power"]) / (1 - numbers["beta1_power"])


class NadamOptimizer(AdamOptimizer):
    """Adam with Nesterov momentum, as in tf.contrib.opt."""

    def _update(self, variable: Any, gradient: Any, m: Any, v: Any, **numbers: Any) -> None:
        if not isinstance(gradient, tf.IndexedSlices):
            super()._update(variable, gradient, m, v, use_nesterov=True, **numbers)
            return
        rows, rate = _sum_repeats(gradient), _corrected_rate(numbers)
        for moment, value, beta in ((m, rows.values, "beta1"), (v, rows.values**2, "beta2")):
            moment.assign(moment * numbers[beta])
            moment.scatter_add(tf.IndexedSlices(value * (1 - numbers[beta]), rows.indices))
        ahead = (1 - numbers["beta1"]) * rows.values + numbers["beta1"] * tf.gather(m, rows.indices)
        step = rate * ahead / (tf.sqrt(tf.gather(v, rows.indices)) + numbers["epsilon"])
        variable.scatter_sub(tf.IndexedSlices(step, rows.indices))


class LazyAdamOptimizer(AdamOptimizer):
    """Adam that leaves alone the rows which a sparse gradient lacks, as in tf.contrib.opt."""

    def _update(self, variable: Any, gradient: Any, m: Any, v: Any, **numbers: Any) -> None:
        if not isinstance(gradient, tf.IndexedSlices):
            super()._update(variable, gradient, m, v, **numbers)
            return
        rows, rate = _sum_repeats(gradient), _corrected_rate(numbers)

        def blend(moment: Any, value: Any, beta: Any) -> Any:
            mixed = beta * tf.gather(moment, rows.indices) + (1 - beta) * value
            moment.scatter_update(tf.IndexedSlices(mixed, rows.indices))
            return mixed

        mean = blend(m, rows.values, numbers["beta1"])
        square = blend(v, tf.square(rows.values), numbers["beta2"])
        step = rate * mean / (tf.sqrt(square) + numbers["epsilon"])
        variable.scatter_sub(tf.IndexedSlices(step, rows.indices))


class RMSPropOptimizer(Optimizer):
    """RMSProp whose mean square starts at one, where that of Keras starts at zero."""

    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        slots = {"rms": 1.0, **({"mg": 0.0} if centered else {}), "momentum": 0.0}
        super().__init__(
            name, slots, lr=learning_rate, rho=decay, momentum=momentum, epsilon=epsilon
        )

    def _update(self, variable: Any, gradient: Any, *slots: Any, **numbers: Any) -> None:
        def formula(slope: Any, value: Any, square: Any, *rest: Any) -> Any:
            *means, velocity = rest  # Only the centered form has a mean.
            rho = numbers["rho"]
            square = square * rho + tf.square(slope) * (1 - rho)
            means = [mean * rho + slope * (1 - rho) for mean in means]
            spread = square + numbers["epsilon"] - sum(map(tf.square, means))
            velocity = (
                velocity * numbers["momentum"] + tf.math.rsqrt(spread) * numbers["lr"] * slope
            )
            return value - velocity, square, *means, velocity

        if isinstance(gradient, tf.IndexedSlices):
            _apply_formula(formula, gradient, variable, *slots)
            return
        kernel = "RMSProp"
        if "mg" in self.slot_starts:
            kernel, numbers["mg"] = "CenteredRMSProp", slots[1]
        _apply_kernel(kernel, variable, gradient, ms=slots[0], mom=slots[-1], **numbers)


class AdagradOptimizer(Optimizer):
    """Adagrad, without an epsilon."""

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        super().__init__(name, {"accumulator": initial_accumulator_value}, lr=learning_rate)

    def _update(self, variable: Any, gradient: Any, accum: Any, lr: Any) -> None:
        _apply_kernel("Adagrad", variable, gradient, accum=accum, lr=lr)


class AdadeltaOptimizer(Optimizer):
    """Adadelta."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        slots = {"accum": 0.0, "accum_update": 0.0}
        super().__init__(name, slots, lr=learning_rate, rho=rho, epsilon=epsilon)

    def _update(self, variable: Any, gradient: Any, *slots: Any, **numbers: Any) -> None:
        numbers.update(accum=slots[0], accum_update=slots[1])
        _apply_kernel("Adadelta", variable, gradient, **numbers)


class FtrlOptimizer(Optimizer):
    """Follow the regularized leader. Rows that a sparse gradient lacks keep their values."""

    def __init__(
        self,
        learning_rate: Any,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        *,
        l2_shrinkage_regularization_strength: float = 0.0,
    ) -> None:
        slots = {"accum": initial_accumulator_value, "linear": 0.0}
        super().__init__(name, slots, lr=learning_rate, lr_power=learning_rate_power)
        self.settings.update(l1=l1_regularization_strength, l2=l2_regularization_strength)
        if l2_shrinkage_regularization_strength > 0:
            self.settings["l2_shrinkage"] = l2_shrinkage_regularization_strength

    def _update(self, variable: Any, gradient: Any, *slots: Any, **numbers: Any) -> None:
        kernel = "FtrlV2" if "l2_shrinkage" in numbers else "Ftrl"
        _apply_kernel(kernel, variable, gradient, accum=slots[0], linear=slots[1], **numbers)


class ProximalGradientDescentOptimizer(Optimizer):
    """Gradient descent followed by L1 and L2 shrinkage."""

    def __init__(
        self,
        learning_rate: Any,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        super().__init__(name, {}, lr=learning_rate)
        self.settings.update(l1=l1_regularization_strength, l2=l2_regularization_strength)

    def _update(self, variable: Any, gradient: Any, lr: Any, l1: Any, l2: Any) -> None:
        def formula(slope: Any, value: Any) -> Any:
            return [_shrink(value - lr * slope, lr * l1) / (1 + lr * l2)]

        _apply_formula(formula, gradient, variable)


class ProximalAdagradOptimizer(Optimizer):
    """Adagrad followed by L1 and L2 shrinkage."""

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalAdagrad",
    ) -> None:
        super().__init__(name, {"accumulator": initial_accumulator_value}, lr=learning_rate)
        self.settings.update(l1=l1_regularization_strength, l2=l2_regularization_strength)

    def _update(self, variable: Any, gradient: Any, accum: Any, **numbers: Any) -> None:
        _apply_kernel("ProximalAdagrad", variable, gradient, accum=accum, **numbers)


class AdagradDAOptimizer(Optimizer):
    """Adagrad with dual averaging, which reads the number of steps from `global_step`."""

    def __init__(
        self,
        learning_rate: Any,
        global_step: Any,
        initial_gradient_squared_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "AdagradDA",
    ) -> None:
        slots = {
            "gradient_accumulator": 0.0,
            "gradient_squared_accumulator": initial_gradient_squared_accumulator_value,
        }
        super().__init__(name, slots, lr=learning_rate)
        self.settings.update(l1=l1_regularization_strength, l2=l2_regularization_strength)
        self.global_step = global_step

    def _update(self, variable: Any, gradient: Any, *slots: Any, lr: Any, l1: Any, l2: Any) -> None:
        steps = tf.cast(self.global_step + 1, variable.dtype)

        def formula(slope: Any, value: Any, total: Any, squares: Any) -> Any:
            total, squares = total + slope, squares + tf.square(slope)
            value = -lr * _shrink(total, l1 * steps) / (l2 * steps * lr + tf.sqrt(squares))
            return value, total, squares

        _apply_formula(formula, gradient, variable, *slots)
