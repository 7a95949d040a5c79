"""The optimizers of contrib.opt."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf2migrate.bridge.parts.namespaces import v1


class _AdamVariant(v1.train.AdamOptimizer):
    """A subclass says how to update some rows; ref and resource variables go the same way."""

    def _settings(self, variable: Any) -> list[Any]:
        """The corrected learning rate, the betas and epsilon."""
        given = self._lr_t, self._beta1_t, self._beta2_t, self._epsilon_t
        given += self._get_beta_accumulators()
        rate, *rest, power1, power2 = (tf.cast(x, variable.dtype.base_dtype) for x in given)
        return [rate * tf.sqrt(1 - power2) / (1 - power1), *rest]

    def _apply_sparse(self, grad: Any, var: Any) -> Any:
        return self._resource_apply_sparse(grad.values, var, grad.indices)


class LazyAdamOptimizer(_AdamVariant):
    """Leaves the moments of the rows that have no gradient as they are."""

    def _resource_apply_sparse(self, grad: Any, var: Any, indices: Any) -> Any:
        rate, beta1, beta2, epsilon = self._settings(var)
        m, v = self.get_slot(var, "m"), self.get_slot(var, "v")
        mean = beta1 * tf.gather(m, indices) + (1 - beta1) * grad
        square = beta2 * tf.gather(v, indices) + (1 - beta2) * tf.square(grad)
        return tf.group(
            v1.scatter_update(m, indices, mean),
            v1.scatter_update(v, indices, square),
            v1.scatter_sub(var, indices, rate * mean / (tf.sqrt(square) + epsilon)),
        )


class NadamOptimizer(_AdamVariant):
    """Adam with Nesterov's momentum."""

    def _apply_dense(self, grad: Any, var: Any) -> Any:
        rate, beta1, beta2, epsilon = self._settings(var)
        m, v = self.get_slot(var, "m"), self.get_slot(var, "v")
        mean = v1.assign(m, beta1 * m + (1 - beta1) * grad)
        square = v1.assign(v, beta2 * v + (1 - beta2) * tf.square(grad))
        ahead = (1 - beta1) * grad + beta1 * mean
        return tf.group(v1.assign_sub(var, rate * ahead / (tf.sqrt(square) + epsilon)))

    _resource_apply_dense = _apply_dense

    def _resource_apply_sparse(self, grad: Any, var: Any, indices: Any) -> Any:
        rate, beta1, beta2, epsilon = self._settings(var)

        def moment(name: str, beta: Any, value: Any) -> Any:
            slot = self.get_slot(var, name)
            with tf.control_dependencies([v1.assign(slot, beta * slot)]):
                updated = v1.scatter_add(slot, indices, (1 - beta) * value)
            return tf.gather(tf.identity(updated), indices)

        ahead = (1 - beta1) * grad + beta1 * moment("m", beta1, grad)
        size = tf.sqrt(moment("v", beta2, grad * grad)) + epsilon
        return tf.group(v1.scatter_sub(var, indices, rate * ahead / size))


class AdaMaxOptimizer(_AdamVariant):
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
        super().__init__(learning_rate, beta1, beta2, epsilon, use_locking, name)

    def _create_non_slot_variable(self, initial_value: Any, name: str, colocate_with: Any) -> Any:
        if name == "beta1_power":  # Checkpoints have no other.
            self._power = super()._create_non_slot_variable(initial_value, name, colocate_with)

    def _finish(self, update_ops: Any, name_scope: str) -> Any:
        with tf.control_dependencies(update_ops):
            return tf.group(self._power.assign(self._power * self._beta1_t), name=name_scope)

    def _apply_dense(self, grad: Any, var: Any) -> Any:
        return self._update(grad, var, tf.identity, v1.assign)

    _resource_apply_dense = _apply_dense

    def _resource_apply_sparse(self, grad: Any, var: Any, indices: Any) -> Any:
        def write(target: Any, rows: Any) -> Any:
            return v1.scatter_update(target, indices, rows)

        return self._update(grad, var, lambda source: tf.gather(source, indices), write)

    def _update(self, grad: Any, var: Any, read: Any, write: Any) -> Any:
        given = self._lr_t, self._beta1_t, self._beta2_t, self._epsilon_t, self._power
        rate, beta1, beta2, epsilon, power = (tf.cast(x, grad.dtype.base_dtype) for x in given)
        m, v = self.get_slot(var, "m"), self.get_slot(var, "v")
        mean, peak = beta1 * read(m) + (1 - beta1) * grad, tf.maximum(beta2 * read(v), abs(grad))
        moved = read(var) - rate / (1 - power) * mean / (peak + epsilon)
        return tf.group(write(m, mean), write(v, peak), write(var, moved))


class DecoupledWeightDecayExtension:
    """Shrinks the variables, or the rows that have a gradient, before another optimizer's step."""

    def __init__(self, weight_decay: Any, **kwargs: Any) -> None:
        self._weight_decay, self._decay_var_list = weight_decay, None
        super().__init__(**kwargs)

    def minimize(self, *args: Any, decay_var_list: Any = None, **kwargs: Any) -> Any:
        self._decay_var_list = decay_var_list
        return super().minimize(*args, **kwargs)  # type: ignore[misc]

    def apply_gradients(
        self,
        grads_and_vars: Any,
        global_step: Any = None,
        name: Any = None,
        decay_var_list: Any = None,
    ) -> Any:
        # As in TF 1.15, this replaces the list that `minimize` was given.
        self._decay_var_list = decay_var_list
        return super().apply_gradients(grads_and_vars, global_step, name)  # type: ignore[misc]

    def _after_decay(self, method: str, var: Any, rows: Any, *args: Any) -> Any:
        share, decay = self._weight_decay, []
        share = share() if callable(share) else share
        if not self._decay_var_list or any(var is other for other in self._decay_var_list):
            if rows is None:
                decay = [v1.assign_sub(var, share * var)]
            else:
                decay = [v1.scatter_sub(var, rows, share * tf.gather(var, rows))]
        with tf.control_dependencies(decay):
            return getattr(super(), method)(*args)

    def _apply_dense(self, grad: Any, var: Any) -> Any:
        return self._after_decay("_apply_dense", var, None, grad, var)

    def _resource_apply_dense(self, grad: Any, var: Any) -> Any:
        return self._after_decay("_resource_apply_dense", var, None, grad, var)

    def _apply_sparse(self, grad: Any, var: Any) -> Any:
        return self._after_decay("_apply_sparse", var, grad.indices, grad, var)

    def _resource_apply_sparse(self, grad: Any, var: Any, indices: Any) -> Any:
        return self._after_decay("_resource_apply_sparse", var, indices, grad, var, indices)


def extend_with_decoupled_weight_decay(base_optimizer: Any) -> Any:
    """A class like this one, whose first argument is `weight_decay`."""

    class OptimizerWithDecoupledWeightDecay(DecoupledWeightDecayExtension, base_optimizer):
        def __init__(self, weight_decay: Any, *args: Any, **kwargs: Any) -> None:
            self._weight_decay, self._decay_var_list = weight_decay, None
            base_optimizer.__init__(self, *args, **kwargs)

    return OptimizerWithDecoupledWeightDecay


class AdamWOptimizer(extend_with_decoupled_weight_decay(v1.train.AdamOptimizer)):  # type: ignore[misc]
    def __init__(self, weight_decay: Any, *args: Any, name: str = "AdamW", **kwargs: Any) -> None:
        super().__init__(weight_decay, *args, name=name, **kwargs)


class MomentumWOptimizer(extend_with_decoupled_weight_decay(v1.train.MomentumOptimizer)):  # type: ignore[misc]
    def __init__(self, weight_decay: Any, *args: Any, name: str = "MomentumW", **more: Any) -> None:
        super().__init__(weight_decay, *args, name=name, **more)


class MovingAverageOptimizer(v1.train.Optimizer):
    """Keeps averages of the variables that another optimizer trains."""

    def __init__(
        self,
        opt: Any,
        average_decay: float = 0.9999,
        num_updates: Any = None,
        sequential_update: bool = True,
    ) -> None:
        self._optimizer, self._sequential_update = opt, sequential_update
        self._ema = v1.train.ExponentialMovingAverage(average_decay, num_updates)
        self._partners: dict[str, Any] = {}

    def compute_gradients(self, *args: Any, **kwargs: Any) -> Any:
        return self._optimizer.compute_gradients(*args, **kwargs)

    def apply_gradients(
        self, grads_and_vars: Any, global_step: Any = None, name: Any = None
    ) -> Any:
        step = self._optimizer.apply_gradients(grads_and_vars, global_step, name)
        trained = [variable for gradient, variable in grads_and_vars if gradient is not None]
        with tf.control_dependencies([step] if self._sequential_update else []):
            update = self._ema.apply(trained)
        for variable in trained:
            average = self._ema.average(variable)
            self._partners |= {variable.op.name: average, average.op.name: variable}
        return tf.group(step, update, name="train_with_avg")

    def swapping_saver(
        self, var_list: Any = None, name: str = "swapping_saver", **more: Any
    ) -> Any:
        """A saver that has each variable under its average's name, and the other way round."""
        if not self._partners:
            raise RuntimeError("Call apply_gradients or minimize before swapping_saver")
        if not isinstance(var_list, dict):
            var_list = {v.op.name: v for v in var_list or v1.global_variables()}
        swapped = {key: self._partners.get(key, variable) for key, variable in var_list.items()}
        return v1.train.Saver(swapped, name=name, **more)


class ScipyOptimizerInterface:
    """`optimizer_kwargs` go to scipy.optimize.minimize; the default method is L-BFGS-B."""

    def __init__(
        self,
        loss: Any,
        var_list: Any = None,
        equalities: Any = None,
        inequalities: Any = None,
        var_to_bounds: Any = None,
        **optimizer_kwargs: Any,
    ) -> None:
        self._vars = v1.trainable_variables() if var_list is None else list(var_list)
        self.optimizer_kwargs, self._loss = optimizer_kwargs, loss
        self._packed_var, self._packed_loss_grad = self._pack(self._vars), self._slopes(loss)
        self._constraints = [
            (kind, value, self._slopes(value))
            for kind, values in (("eq", equalities), ("ineq", inequalities))
            for value in values or ()
        ]
        self._packed_bounds = None if var_to_bounds is None else self._bounds(var_to_bounds)
        self._new_values = [v1.placeholder(v.dtype.base_dtype, v.shape) for v in self._vars]
        self._var_updates = list(map(v1.assign, self._vars, self._new_values))

    def _pack(self, tensors: Any) -> Any:
        return tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], 0)

    def _unpack(self, keys: Any, vector: Any) -> dict[Any, Any]:
        ends = np.cumsum([key.shape.num_elements() for key in keys])
        parts = zip(keys, np.split(vector, ends[:-1]), strict=True)
        return {key: part.reshape(key.shape.as_list()) for key, part in parts}

    def _slopes(self, value: Any) -> Any:
        return self._pack(tf.gradients(value, self._vars, unconnected_gradients="zero"))

    def _bounds(self, limits: Any) -> list[Any]:
        bounds: list[Any] = []
        for variable in self._vars:
            low, high = limits.get(variable, (-np.inf, np.inf))
            shape = variable.shape.as_list()
            bounds += zip(*(np.broadcast_to(end, shape).flat for end in (low, high)), strict=True)
        return bounds

    def minimize(
        self,
        session: Any = None,
        feed_dict: Any = None,
        fetches: Any = None,
        step_callback: Any = None,
        loss_callback: Any = None,
        **run_kwargs: Any,
    ) -> None:
        """Minimize, and leave the result in the variables."""
        import scipy.optimize  # Only programs that come here need it installed.

        session = session or v1.get_default_session()

        def at(vector: Any, wanted: Any) -> Any:
            return session.run(wanted, {**self._unpack(self._vars, vector), **(feed_dict or {})})

        def evaluate(vector: Any) -> Any:
            loss, slopes, *more = at(vector, [self._loss, self._packed_loss_grad, *(fetches or ())])
            if loss_callback:
                loss_callback(*more)
            return np.asarray(loss).item(), slopes.astype(np.float64)

        def function_for(tensor: Any) -> Any:
            return lambda vector: np.asarray(at(vector, tensor), np.float64)

        result = scipy.optimize.minimize(
            evaluate,
            session.run(self._packed_var).astype(np.float64),
            jac=True,
            callback=step_callback,
            bounds=self._packed_bounds,
            constraints=[
                {"type": kind, "fun": function_for(value), "jac": function_for(slopes)}
                for kind, value, slopes in self._constraints
            ],
            **{"method": "L-BFGS-B", **self.optimizer_kwargs},
        )
        session.run(self._var_updates, self._unpack(self._new_values, result.x), **run_kwargs)
