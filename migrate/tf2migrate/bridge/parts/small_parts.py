"""Single functions and classes of contrib and of the private modules."""

import functools
import inspect
from typing import Any

import tensorflow as tf

from tf2migrate.bridge.parts.libraries import slim_module
from tf2migrate.bridge.parts.namespaces import v1
from tf2migrate.support.libraries.hparams import HParams
from tf2migrate.support.ops.distributions import _Distribution
from tf2migrate.support.rnn.sequence_losses import sequence_loss


def model_variable(*args: Any, **kwargs: Any) -> Any:
    """For support's `embed_sequence`."""
    return slim_module().model_variable(*args, **kwargs)


def bow_encoder(
    ids: Any,
    vocab_size: int,
    embed_dim: int,
    sparse_lookup: bool = True,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> Any:
    """The mean embedding of each row's words. A sparse lookup passes over the id 0."""
    with v1.variable_scope(scope, "bow_encoder", reuse=reuse):
        shape = [vocab_size, embed_dim]
        table = model_variable("embeddings", shape, tf.float32, initializer, regularizer, trainable)
        if not sparse_lookup:
            return tf.reduce_mean(v1.nn.embedding_lookup(table, ids), 1)
        words = ids if isinstance(ids, tf.SparseTensor) else tf.sparse.from_dense(ids)
        return v1.nn.safe_embedding_lookup_sparse([table], words, default_id=0)


def weighted_sequence_loss(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    sum_over_timesteps: bool = False,
    sum_over_batch: bool = False,
    softmax_loss_function: Any = None,
    name: Any = None,
) -> Any:
    """A sum is divided by the number of weights that are not zero, and an average by their sum."""
    averages = average_across_timesteps, average_across_batch
    summed = [0] * sum_over_batch + [1] * sum_over_timesteps
    if summed and any(averages):
        raise ValueError("A sequence loss is averaged or summed, and cannot be both")
    function = {"softmax_loss_function": softmax_loss_function}
    losses = sequence_loss(logits, targets, weights, *averages, **function)
    if not summed:
        return losses
    count = tf.math.count_nonzero(weights, summed, dtype=losses.dtype)
    return tf.math.divide_no_nan(tf.reduce_sum(losses, summed), count)


class ContribHParams(HParams):
    def __init__(self, hparam_def: None = None, model_structure: Any = None, **kwargs: Any) -> None:
        self._model_structure = model_structure
        super().__init__(**kwargs)

    set_from_map = HParams.override_from_dict

    def get_model_structure(self) -> Any:
        return self._model_structure

    def set_model_structure(self, model_structure: Any) -> None:
        self._model_structure = model_structure


ContribHParams.__name__ = "HParams"


def as_contrib_distribution(kind: Any) -> Any:
    """One of support's distributions, with the attributes that any had in TF1."""

    class Described(kind):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs)
            given = inspect.signature(kind).bind(*args, **kwargs).arguments
            self.parameters, self.name = dict(given), given.get("name", kind.__name__)

        __init__.__signature__ = inspect.signature(kind.__init__)  # type: ignore[attr-defined]
        dtype = functools.cached_property(lambda self: self.sample().dtype)
        batch_shape = property(lambda self: self.log_prob(self.sample()).shape)
        event_shape = property(lambda self: self.sample().shape[self.batch_shape.rank :])

        def copy(self, **changes: Any) -> Any:
            return type(self)(**{**self.parameters, **changes})

    Described.__name__ = kind.__name__
    return Described


def any_kl_divergence(
    distribution_a: Any, distribution_b: Any, allow_nan_stats: bool = True, name: Any = None
) -> Any:
    if isinstance(distribution_a, _Distribution):
        return distribution_a.kl_divergence(distribution_b)
    return v1.distributions.kl_divergence(distribution_a, distribution_b, allow_nan_stats, name)


def scalar_shape() -> Any:
    return tf.TensorShape([])


def vector_shape(length: Any) -> Any:
    return tf.TensorShape([length])


def matrix_shape(rows: Any, cols: Any) -> Any:
    return tf.TensorShape([rows, cols])


def get_name_scope() -> Any:
    return v1.get_default_graph().get_name_scope()


def list_device_names() -> list[str]:
    with v1.Session(graph=tf.Graph()) as session:
        return [device.name for device in session.list_devices()]


class SavedModelPredictor:
    """Called with a dict of arrays, it runs one signature of a SavedModel."""

    def __init__(
        self,
        export_dir: Any,
        signature_def_key: str | None = None,
        *,
        tags: str | None = None,
        graph: Any = None,
        config: Any = None,
    ) -> None:
        self.graph = graph or tf.Graph()
        self.session = v1.Session(graph=self.graph, config=config)
        with self.graph.as_default():
            model = v1.saved_model.load(self.session, (tags or "serve").split(","), export_dir)
        signature = model.signature_def[signature_def_key or "serving_default"]
        self.feed_tensors, self.fetch_tensors = (
            {key: self.graph.get_tensor_by_name(tensor.name) for key, tensor in side.items()}
            for side in (signature.inputs, signature.outputs)
        )

    def __call__(self, input_dict: dict[str, Any]) -> Any:
        feed = {self.feed_tensors[key]: value for key, value in input_dict.items()}
        return self.session.run(self.fetch_tensors, feed)
