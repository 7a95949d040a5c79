"""The less common classes of tf.distributions and of contrib, drawing with the same random ops."""

import hashlib
import math
from typing import Any

import numpy as np
import tensorflow as tf

from tf2migrate.support.ops.distributions import Bernoulli, Categorical, _Distribution


def _alike(*values: Any) -> list[Any]:
    """The values as tensors of one type and one shape."""
    dtype = next((value.dtype for value in values if tf.is_tensor(value)), None)
    tensors = [tf.convert_to_tensor(value, dtype) for value in values]
    zeros = tf.zeros_like(sum(tensors))
    return [tensor + zeros for tensor in tensors]


def _uniform(count: Any, like: Any, seed: int | None, low: Any = 0.0) -> Any:
    """`count` draws from [low, 1) for each element of `like`."""
    return tf.random.uniform(tf.concat([[count], tf.shape(like)], 0), low, 1.0, like.dtype, seed)


def _other_seed(seed: int | None, salt: str) -> int | None:
    """The one that TF1 gave a distribution's second random op."""
    digest = hashlib.md5(f"{seed}{salt}".encode()).hexdigest()
    return None if seed is None else int(digest[:8], 16) & 0x7FFFFFFF


def _tiny(like: Any) -> Any:
    return np.finfo(like.dtype.as_numpy_dtype).tiny


class Uniform(_Distribution):
    """Even distributions over [low, high)."""

    def __init__(self, low: Any = 0.0, high: Any = 1.0, *, name: str = "Uniform") -> None:
        self.low, self.high = _alike(low, high)

    def _draw(self, count: Any, seed: int | None) -> Any:
        return self.low + (self.high - self.low) * _uniform(count, self.low, seed)

    def prob(self, value: Any, name: str = "prob") -> Any:
        """The density at the value."""
        inside = (value >= self.low) & (value < self.high)
        return tf.cast(inside, self.low.dtype) / (self.high - self.low)

    def log_prob(self, value: Any, name: str = "log_prob") -> Any:
        """The log density at the value."""
        return tf.math.log(self.prob(value))

    def entropy(self, name: str = "entropy") -> Any:
        """The entropy, in nats."""
        return tf.math.log(self.high - self.low)

    def mean(self, name: str = "mean") -> Any:
        """The middle."""
        return (self.low + self.high) / 2

    def variance(self, name: str = "variance") -> Any:
        """The variance."""
        return tf.square(self.high - self.low) / 12


class Laplace(_Distribution):
    """Two-sided exponential distributions."""

    def __init__(self, loc: Any, scale: Any, *, name: str = "Laplace") -> None:
        self.loc, self.scale = _alike(loc, scale)

    def _draw(self, count: Any, seed: int | None) -> Any:
        number = self.loc.dtype.as_numpy_dtype
        drawn = _uniform(count, self.loc, seed, np.nextafter(number(-1), number(0)))
        return self.loc - self.scale * tf.sign(drawn) * tf.math.log1p(-tf.abs(drawn))

    def log_prob(self, value: Any, name: str = "log_prob") -> Any:
        """The log density at the value."""
        return -tf.abs(value - self.loc) / self.scale - tf.math.log(2 * self.scale)

    def entropy(self, name: str = "entropy") -> Any:
        """The entropy, in nats."""
        return 1 + tf.math.log(2 * self.scale)

    def mean(self, name: str = "mean") -> Any:
        """The peak."""
        return self.loc

    def variance(self, name: str = "variance") -> Any:
        """The variance."""
        return 2 * tf.square(self.scale)


class StudentT(_Distribution):
    """Bell curves with heavy tails, of `df` degrees of freedom."""

    def __init__(self, df: Any, loc: Any, scale: Any, *, name: str = "StudentT") -> None:
        self.df, self.loc, self.scale = _alike(df, loc, scale)

    def _draw(self, count: Any, seed: int | None) -> Any:
        dtype, shape = self.df.dtype, tf.concat([[count], tf.shape(self.df)], 0)
        normal = tf.random.normal(shape, dtype=dtype, seed=seed)
        squares = tf.random.gamma([count], self.df / 2, 0.5, dtype, _other_seed(seed, "student_t"))
        return self.loc + self.scale * normal * tf.math.rsqrt(squares / self.df)

    def log_prob(self, value: Any, name: str = "log_prob") -> Any:
        """The log density at the value."""
        half, distance = (self.df + 1) / 2, (value - self.loc) / self.scale
        width = tf.math.log(tf.abs(self.scale)) + tf.math.log(self.df * math.pi) / 2
        peak = tf.math.lgamma(half) - tf.math.lgamma(self.df / 2) - width
        return peak - half * tf.math.log1p(tf.square(distance) / self.df)


class Gamma(_Distribution):
    """Gamma distributions. Samples carry gradients to both parameters."""

    def __init__(self, concentration: Any, rate: Any, *, name: str = "Gamma") -> None:
        self.concentration, self.rate = _alike(concentration, rate)

    def _draw(self, count: Any, seed: int | None) -> Any:
        return tf.random.gamma([count], self.concentration, self.rate, self.rate.dtype, seed)

    def log_prob(self, value: Any, name: str = "log_prob") -> Any:
        """The log density at the value."""
        shape, value = self.concentration, tf.convert_to_tensor(value, self.rate.dtype)
        constant = shape * tf.math.log(self.rate) - tf.math.lgamma(shape)
        return tf.math.xlogy(shape - 1, value) - self.rate * value + constant

    def entropy(self, name: str = "entropy") -> Any:
        """The entropy, in nats."""
        shape = self.concentration
        spread = tf.math.lgamma(shape) + (1 - shape) * tf.math.digamma(shape)
        return shape - tf.math.log(self.rate) + spread

    def mean(self, name: str = "mean") -> Any:
        """The mean."""
        return self.concentration / self.rate

    def variance(self, name: str = "variance") -> Any:
        """The variance."""
        return self.mean() / self.rate

    def _divergence(self, other: Any) -> Any:
        own, theirs, ratio = self.concentration, other.concentration, other.rate / self.rate
        shapes = (own - theirs) * tf.math.digamma(own) + tf.math.lgamma(theirs)
        return shapes - tf.math.lgamma(own) - theirs * tf.math.log(ratio) + own * (ratio - 1)


class Exponential(Gamma):
    """Waiting times between events at a given rate."""

    def __init__(self, rate: Any, *, name: str = "Exponential") -> None:
        rate = tf.convert_to_tensor(rate)
        super().__init__(tf.ones_like(rate), rate)

    def _draw(self, count: Any, seed: int | None) -> Any:
        return -tf.math.log(_uniform(count, self.rate, seed, _tiny(self.rate))) / self.rate


class Dirichlet(_Distribution):
    """Distributions over shares along the last axis. Samples carry gradients."""

    def __init__(self, concentration: Any, *, name: str = "Dirichlet") -> None:
        self.concentration = tf.convert_to_tensor(concentration)
        self._total = tf.reduce_sum(self.concentration, -1, keepdims=True)

    def _draw(self, count: Any, seed: int | None) -> Any:
        drawn = tf.random.gamma([count], self.concentration, None, self._total.dtype, seed)
        return drawn / tf.reduce_sum(drawn, -1, keepdims=True)

    def log_prob(self, value: Any, name: str = "log_prob") -> Any:
        """The log density at the shares."""
        terms = tf.math.xlogy(
            self.concentration - 1, tf.convert_to_tensor(value, self._total.dtype)
        )
        return tf.reduce_sum(terms, -1) - tf.math.lbeta(self.concentration)

    def _mean_logs(self, weights: Any) -> Any:
        """The expected sum of the shares' weighted logarithms."""
        logs = tf.math.digamma(self.concentration) - tf.math.digamma(self._total)
        return tf.reduce_sum(weights * logs, -1)

    def entropy(self, name: str = "entropy") -> Any:
        """The entropy, in nats."""
        return tf.math.lbeta(self.concentration) - self._mean_logs(self.concentration - 1)

    def mean(self, name: str = "mean") -> Any:
        """The mean shares."""
        return self.concentration / self._total

    def variance(self, name: str = "variance") -> Any:
        """The variance of each share."""
        return self.mean() * (1 - self.mean()) / (1 + self._total)

    def _divergence(self, other: Any) -> Any:
        constants = tf.math.lbeta(other.concentration) - tf.math.lbeta(self.concentration)
        return constants + self._mean_logs(self.concentration - other.concentration)


class Beta(_Distribution):
    """Distributions over (0, 1). Samples carry gradients."""

    def __init__(self, concentration1: Any, concentration0: Any, *, name: str = "Beta") -> None:
        self.concentration1, self.concentration0 = both = _alike(concentration1, concentration0)
        self._pair = Dirichlet(tf.stack(both, -1))
        self.entropy = self._pair.entropy

    def _draw(self, count: Any, seed: int | None) -> Any:
        dtype = self.concentration1.dtype
        ones = tf.random.gamma([count], self.concentration1, None, dtype, seed)
        seed = _other_seed(seed, "beta")
        return ones / (ones + tf.random.gamma([count], self.concentration0, None, dtype, seed))

    def log_prob(self, value: Any, name: str = "log_prob") -> Any:
        """The log density at the value."""
        value = tf.convert_to_tensor(value, self.concentration1.dtype)
        ones = tf.math.xlogy(self.concentration1 - 1, value)
        zeros = (self.concentration0 - 1) * tf.math.log1p(-value)
        return ones + zeros - tf.math.lbeta(self._pair.concentration)

    def mean(self, name: str = "mean") -> Any:
        """The mean."""
        return self._pair.mean()[..., 0]

    def variance(self, name: str = "variance") -> Any:
        """The variance."""
        return self._pair.variance()[..., 0]

    def _divergence(self, other: Any) -> Any:
        return self._pair.kl_divergence(other._pair)


class OneHotCategorical(Categorical):
    """`Categorical`, whose outcomes are one-hot rows."""

    def _as_rows(self, positions: Any) -> Any:
        width = self.logits.shape[-1] or tf.shape(self.logits)[-1]
        return tf.one_hot(tf.cast(positions, tf.int32), width, dtype=self.dtype)

    def _draw(self, count: Any, seed: int | None) -> Any:
        return self._as_rows(super()._draw(count, seed))

    def log_prob(self, value: Any, name: str = "log_prob") -> Any:
        """The log probability of the row."""
        rows = tf.stop_gradient(tf.cast(value, self.logits.dtype))
        labels, logits = _alike(rows, self.logits)
        return -tf.nn.softmax_cross_entropy_with_logits(labels, logits)

    def mode(self, name: str = "mode") -> Any:
        """The most likely row."""
        return self._as_rows(super().mode())


class ExpRelaxedOneHotCategorical(_Distribution):
    """The logarithms of Gumbel-softmax samples, which carry gradients."""

    def __init__(
        self, temperature: Any, logits: Any = None, probs: Any = None, *, name: str = "Relaxed"
    ) -> None:
        plain = Categorical(logits, probs)
        self.logits, self.probs = plain.logits, plain.probs
        self.temperature = tf.cast(temperature, self.logits.dtype)

    def _draw(self, count: Any, seed: int | None) -> Any:
        shape, dtype = tf.concat([[count], tf.shape(self.logits)], 0), self.logits.dtype
        rows = [tf.reduce_prod(shape[:-1]), shape[-1]]
        drawn = tf.reshape(tf.random.uniform(rows, _tiny(self.logits), 1.0, dtype, seed), shape)
        noisy = self.logits - tf.math.log(-tf.math.log(drawn))
        return tf.nn.log_softmax(noisy / self.temperature[..., None])

    def log_prob(self, value: Any, name: str = "log_prob") -> Any:
        """The log density at the value."""
        size = tf.cast(tf.shape(self.logits)[-1], self.logits.dtype)
        terms = tf.nn.log_softmax(self.logits - value * self.temperature[..., None])
        constant = tf.math.lgamma(size) + (size - 1) * tf.math.log(self.temperature)
        return constant + tf.reduce_sum(terms, -1)


class RelaxedOneHotCategorical(ExpRelaxedOneHotCategorical):
    """Gumbel-softmax samples, which carry gradients."""

    def _draw(self, count: Any, seed: int | None) -> Any:
        return tf.exp(super()._draw(count, seed))


class RelaxedBernoulli(_Distribution):
    """Samples between 0 and 1 that carry gradients, and near either as the temperature falls."""

    def __init__(
        self, temperature: Any, logits: Any = None, probs: Any = None, *, name: str = "Relaxed"
    ) -> None:
        plain = Bernoulli(logits, probs)
        self.logits, self.probs = plain.logits, plain.probs
        self.temperature = tf.cast(temperature, self.logits.dtype)

    def _draw(self, count: Any, seed: int | None) -> Any:
        centre = self.logits / self.temperature
        drawn = _uniform(count, centre, seed, _tiny(centre))
        return tf.sigmoid(centre + (tf.math.log(drawn) - tf.math.log1p(-drawn)) / self.temperature)


class MultivariateNormalTriL(_Distribution):
    """Normal distributions over vectors, given a lower triangular root of the covariance."""

    def __init__(self, loc: Any, scale_tril: Any, *, name: str = "MultivariateNormalTriL") -> None:
        self._root = tf.linalg.band_part(scale_tril, -1, 0)
        self.loc = tf.convert_to_tensor(loc, self._root.dtype)

    def _draw(self, count: Any, seed: int | None) -> Any:
        shape = tf.concat([[count], tf.shape(self.mean())], 0)
        noise = tf.random.normal(shape, dtype=self.loc.dtype, seed=seed)
        return self.loc + tf.linalg.matvec(self._root, noise)

    def _log_volume(self) -> Any:
        sides = tf.abs(tf.linalg.diag_part(self._root)) * math.sqrt(2 * math.pi)
        return tf.reduce_sum(tf.math.log(sides) + tf.zeros_like(self.loc), -1)

    def _whitened_squares(self, columns: Any) -> Any:
        return tf.reduce_sum(tf.square(tf.linalg.triangular_solve(self._root, columns)), [-2, -1])

    def log_prob(self, value: Any, name: str = "log_prob") -> Any:
        """The log density at each vector."""
        return -0.5 * self._whitened_squares((value - self.loc)[..., None]) - self._log_volume()

    def entropy(self, name: str = "entropy") -> Any:
        """The entropy, in nats."""
        return self._log_volume() + 0.5 * tf.cast(tf.shape(self._root)[-1], self.loc.dtype)

    def mean(self, name: str = "mean") -> Any:
        """The mean."""
        return self.loc + tf.zeros_like(self._root[..., 0])

    def kl_divergence(self, other: Any, name: str = "kl_divergence") -> Any:
        """KL(self || other), for another normal distribution over vectors."""
        if not isinstance(other, MultivariateNormalTriL):
            other = MultivariateNormalTriL(other.mean(), tf.linalg.diag(other.stddev()))
        return other._whitened_squares(self._root) / 2 - other.log_prob(self.loc) - self.entropy()


class MultivariateNormalFullCovariance(MultivariateNormalTriL):
    """Normal distributions over vectors, given the covariance."""

    def __init__(self, loc: Any, covariance_matrix: Any, *, name: str = "Normal") -> None:
        super().__init__(loc, tf.linalg.cholesky(covariance_matrix))
