"""The everyday classes of tf.distributions, drawing with the same random ops."""

import math
from typing import Any

import tensorflow as tf


def shaped_sample(draw: Any, sample_shape: Any, seed: int | None) -> Any:
    """What `draw(count, seed)` gives, with its first axis spread over `sample_shape`."""
    shape = tf.convert_to_tensor(sample_shape, tf.int32)
    known = tf.get_static_value(shape)
    if known is None:
        draws = draw(tf.reduce_prod(shape), seed)
        return tf.reshape(draws, tf.concat([tf.reshape(shape, [-1]), tf.shape(draws)[1:]], 0))
    sizes = known.reshape(-1).tolist()
    draws = draw(math.prod(sizes), seed)
    shaped = tf.reshape(draws, tf.concat([tf.constant(sizes, tf.int32), tf.shape(draws)[1:]], 0))
    return tf.ensure_shape(shaped, tf.TensorShape(sizes).concatenate(draws.shape[1:]))


class _Distribution:
    """What follows from `_draw`, `log_prob` and `variance`."""

    _draw: Any
    log_prob: Any
    variance: Any

    def sample(self, sample_shape: Any = (), seed: int | None = None, name: str = "sample") -> Any:
        """Draws of shape `sample_shape` + the shape of the batch of distributions."""
        # if-used: sample(sample_shape)
        if not isinstance(sample_shape, tuple) or sample_shape:
            return shaped_sample(self._draw, sample_shape, seed)
        return self._draw(1, seed)[0]

    def prob(self, value: Any, name: str = "prob") -> Any:
        """The density or probability of the value."""
        return tf.exp(self.log_prob(value))

    def stddev(self, name: str = "stddev") -> Any:
        """The standard deviation."""
        return tf.sqrt(self.variance())

    def kl_divergence(self, other: Any, name: str = "kl_divergence") -> Any:
        """KL(self || other), for two distributions of one class."""
        if type(other) is not type(self):
            raise NotImplementedError(f"No KL({type(self).__name__} || {type(other).__name__})")
        return self._divergence(other)

    _divergence: Any


def kl_divergence(
    distribution_a: Any, distribution_b: Any, allow_nan_stats: bool = True, name: str | None = None
) -> Any:
    """KL(a || b), for two distributions of one class."""
    return distribution_a.kl_divergence(distribution_b)


def _one_of(logits: Any, probs: Any) -> Any:
    """Whichever of the two was given, as a tensor."""
    if (logits is None) == (probs is None):
        raise ValueError("Must pass probs or logits, but not both.")
    return tf.convert_to_tensor(probs if logits is None else logits, dtype_hint=tf.float32)


class Normal(_Distribution):
    """Normal distributions. Samples carry gradients to `loc` and `scale`."""

    def __init__(
        self,
        loc: Any,
        scale: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Normal",
    ) -> None:
        self.loc, self.scale = tf.identity(loc), tf.identity(scale)
        if validate_args:
            tf.debugging.assert_positive(self.scale)

    def _draw(self, count: Any, seed: int | None) -> Any:
        shape = tf.concat([[count], tf.shape(self.loc + self.scale)], 0)
        return tf.random.normal(shape, dtype=self.loc.dtype, seed=seed) * self.scale + self.loc

    def log_prob(self, value: Any, name: str = "log_prob") -> Any:
        """The log density at the value."""
        deviation = (value - self.loc) / self.scale
        return -0.5 * tf.square(deviation) - (0.5 * math.log(2 * math.pi) + tf.math.log(self.scale))

    def cdf(self, value: Any, name: str = "cdf") -> Any:
        """The probability of a draw below the value."""
        return 0.5 * tf.math.erfc((self.loc - value) / self.scale / math.sqrt(2))

    def entropy(self, name: str = "entropy") -> Any:
        """The entropy, in nats."""
        return 0.5 * math.log(2 * math.pi * math.e) + tf.math.log(self.stddev())

    def mean(self, name: str = "mean") -> Any:
        """The mean."""
        return self.loc * tf.ones_like(self.scale)

    mode = mean

    def stddev(self, name: str = "stddev") -> Any:
        """The standard deviation."""
        return self.scale * tf.ones_like(self.loc)

    def variance(self, name: str = "variance") -> Any:
        """The variance."""
        return tf.square(self.stddev())

    def _divergence(self, other: Any) -> Any:
        ratio = tf.square(self.scale) / tf.square(other.scale)
        shift = tf.square(self.loc - other.loc) / (2 * tf.square(other.scale))
        return shift + 0.5 * (ratio - 1 - tf.math.log(ratio))


class Categorical(_Distribution):
    """Distributions over the positions of the last axis of `logits` or `probs`."""

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = tf.int32,
        *,
        allow_nan_stats: bool = True,
        name: str = "Categorical",
    ) -> None:
        given = _one_of(logits, probs)
        self.logits = given if probs is None else tf.math.log(given)
        self.probs = tf.nn.softmax(given) if probs is None else given
        self.dtype = tf.as_dtype(dtype)

    def _draw(self, count: Any, seed: int | None) -> Any:
        shape = tf.shape(self.logits)
        rows = (
            self.logits if self.logits.shape.rank == 2 else tf.reshape(self.logits, [-1, shape[-1]])
        )
        dtype = tf.int64 if self.dtype.size > 4 else tf.int32
        draws = tf.transpose(tf.random.categorical(rows, count, dtype, seed))
        return tf.cast(tf.reshape(draws, tf.concat([[count], shape[:-1]], 0)), self.dtype)

    def log_prob(self, value: Any, name: str = "log_prob") -> Any:
        """The log probability of the category."""
        labels = tf.cast(value, tf.int32) + tf.zeros_like(self.logits[..., 0], tf.int32)
        logits = self.logits + tf.zeros_like(labels, self.logits.dtype)[..., None]
        return -tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)

    def entropy(self, name: str = "entropy") -> Any:
        """The entropy, in nats."""
        return -tf.reduce_sum(tf.nn.log_softmax(self.logits) * self.probs, -1)

    def mode(self, name: str = "mode") -> Any:
        """The most likely category."""
        return tf.cast(tf.argmax(self.logits, -1), self.dtype)

    def _divergence(self, other: Any) -> Any:
        gap = tf.nn.log_softmax(self.logits) - tf.nn.log_softmax(other.logits)
        return tf.reduce_sum(tf.nn.softmax(self.logits) * gap, -1)


class Bernoulli(_Distribution):
    """Distributions over 0 and 1."""

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = tf.int32,
        *,
        allow_nan_stats: bool = True,
        name: str = "Bernoulli",
    ) -> None:
        given = _one_of(logits, probs)
        self.logits = given if probs is None else tf.math.log(given) - tf.math.log1p(-given)
        self.probs = tf.sigmoid(given) if probs is None else given
        self.dtype = dtype

    def _draw(self, count: Any, seed: int | None) -> Any:
        shape = tf.concat([[count], tf.shape(self.probs)], 0)
        uniform = tf.random.uniform(shape, dtype=self.probs.dtype, seed=seed)
        return tf.cast(uniform < self.probs, self.dtype)

    def log_prob(self, value: Any, name: str = "log_prob") -> Any:
        """The log probability of the outcome."""
        labels = tf.cast(value, self.logits.dtype) * tf.ones_like(self.logits)
        return -tf.nn.sigmoid_cross_entropy_with_logits(labels, self.logits * tf.ones_like(labels))

    def entropy(self, name: str = "entropy") -> Any:
        """The entropy, in nats."""
        return self.logits * (1 - tf.sigmoid(self.logits)) + tf.nn.softplus(-self.logits)

    def mean(self, name: str = "mean") -> Any:
        """The probability of 1."""
        return self.probs

    def mode(self, name: str = "mode") -> Any:
        """The likelier outcome."""
        return tf.cast(self.probs > 0.5, self.dtype)

    def variance(self, name: str = "variance") -> Any:
        """The variance."""
        return self.probs * (1 - self.probs)

    def _divergence(self, other: Any) -> Any:
        def part(own: Any, others: Any) -> Any:
            return tf.sigmoid(own) * (tf.nn.softplus(-others) - tf.nn.softplus(-own))

        return part(self.logits, other.logits) + part(-self.logits, -other.logits)


class Poisson(_Distribution):
    """Counts of events at a given rate."""

    def __init__(self, rate: Any, *, name: str = "Poisson") -> None:
        self.rate = tf.convert_to_tensor(rate, dtype_hint=tf.float32)

    def _draw(self, count: Any, seed: int | None) -> Any:
        return tf.random.poisson([count], self.rate, self.rate.dtype, seed)

    def log_prob(self, value: Any, name: str = "log_prob") -> Any:
        """The log of the probability of the count."""
        value = tf.convert_to_tensor(value, self.rate.dtype)
        return value * tf.math.log(self.rate) - tf.math.lgamma(1 + value) - self.rate

    def mean(self, name: str = "mean") -> Any:
        """The rate."""
        return tf.identity(self.rate)

    variance = mean


class MultivariateNormalDiag(_Distribution):
    """Independent normal distributions along the last axis, taken as one."""

    def __init__(
        self, loc: Any, scale_diag: Any = None, *, name: str = "MultivariateNormalDiag"
    ) -> None:
        scale_diag = tf.ones_like(loc) if scale_diag is None else scale_diag
        self._parts = Normal(loc, tf.abs(scale_diag))
        self.loc, self._draw = self._parts.loc, self._parts._draw
        self.mean, self.variance = self._parts.mean, self._parts.variance

    def log_prob(self, value: Any, name: str = "log_prob") -> Any:
        """The log of the density at each vector."""
        return tf.reduce_sum(self._parts.log_prob(value), -1)

    def entropy(self, name: str = "entropy") -> Any:
        """The entropy, in nats."""
        return tf.reduce_sum(self._parts.entropy(), -1)

    def _divergence(self, other: Any) -> Any:
        return tf.reduce_sum(self._parts.kl_divergence(other._parts), -1)
