"""The arguments of Keras 1, which Keras 2.2.4 still took."""

import inspect
from typing import Any

from tf2migrate.bridge.parts.libraries import keras_api, keras_source
from tf2migrate.bridge.parts.namespaces import wrap

# Old name: the new names, of which a layer gets those that it has.
_KERAS_ONE_NAMES = {
    "U_regularizer": "recurrent_regularizer",
    "W_constraint": "kernel_constraint embeddings_constraint",
    "W_regularizer": "kernel_regularizer embeddings_regularizer",
    "b_constraint": "bias_constraint",
    "b_regularizer": "bias_regularizer",
    "beta_init": "beta_initializer",
    "bias": "use_bias",
    "border_mode": "padding",
    "consume_less": "implementation",
    "dim_ordering": "data_format",
    "dropout_U": "recurrent_dropout",
    "dropout_W": "dropout",
    "filter_length": "kernel_size",
    "gamma_init": "gamma_initializer",
    "init": "kernel_initializer embeddings_initializer alpha_initializer "
    "depthwise_initializer pointwise_initializer",
    "inner_activation": "recurrent_activation",
    "inner_init": "recurrent_initializer",
    "length": "size",
    "nb_filter": "filters",
    "output_dim": "units",
    "p": "rate",
    "pool_length": "pool_size",
    "sigma": "stddev",
    "stride": "strides",
    "subsample": "strides",
    "subsample_length": "strides",
}
_KERAS_ONE_VALUES: dict[str, dict[str, Any]] = {
    "consume_less": {"cpu": 1, "mem": 1, "gpu": 2},
    "dim_ordering": {"tf": "channels_last", "th": "channels_first", "default": None},
}
_KERAS_ONE_WINDOW = ("nb_row", "nb_col", "kernel_dim1", "kernel_dim2", "kernel_dim3")


def _accept_keras_one(layer: Any) -> None:
    known, kind = inspect.signature(layer.__init__).parameters, layer.__name__

    @wrap(layer, "__init__")
    def construct(original: Any, self: Any, *args: Any, **options: Any) -> None:
        for old in options.keys() & _KERAS_ONE_NAMES.keys() - {*known}:
            if names := [name for name in _KERAS_ONE_NAMES[old].split() if name in known]:
                value = options.pop(old)
                value = _KERAS_ONE_VALUES[old][value] if old in _KERAS_ONE_VALUES else value
                options.update(dict.fromkeys(names, value))
        if "kernel_size" in known and "1D" not in kind:
            sizes = [*args[1:], *(options.pop(key) for key in _KERAS_ONE_WINDOW if key in options)]
            if len(sizes) > 1 and all(isinstance(size, int) for size in sizes):
                args, options["kernel_size"] = args[:1], tuple(sizes)  # Conv2D(32, 3, 3)
        if kind in ("Conv1D", "GRU", "LSTM", "SimpleRNN") and "input_dim" in options:
            options["input_shape"] = options.pop("input_length", None), options.pop("input_dim")
        if "forget_bias_init" in options and options.pop("forget_bias_init") == "one":
            options["unit_forget_bias"] = True
        if kind == "BatchNormalization" and options.pop("mode", 0) != 0:
            raise TypeError("BatchNormalization has only mode=0")
        if kind == "Embedding":
            options.pop("dropout", None)  # Keras 2 ignored it.
        original(self, *args, **options)


def _accept_old_calls(owner: Any, method: str, renamed: dict[str, str]) -> None:
    @wrap(owner, method)
    def call(original: Any, *args: Any, **options: Any) -> Any:
        return original(*args, **{renamed.get(key, key): value for key, value in options.items()})


def accept_keras_one() -> None:
    layers = {id(found): found for found in vars(keras_api.layers).values()}
    for layer in layers.values():
        if isinstance(layer, type) and issubclass(layer, keras_api.layers.Layer):
            if "__init__" in vars(layer) and layer is not keras_api.layers.Layer:
                _accept_keras_one(layer)
    model = keras_source("engine.training_v1").Model
    _accept_old_calls(model, "fit", {"nb_epoch": "epochs"})
    queues = {"max_q_size": "max_queue_size", "nb_worker": "workers", "val_samples": "steps"}
    queues |= {"nb_epoch": "epochs", "nb_val_samples": "validation_steps"}
    for name in ("fit_generator", "evaluate_generator", "predict_generator"):
        _accept_old_calls(model, name, queues | {"pickle_safe": "use_multiprocessing"})

    @wrap(model, "fit_generator")
    def count_batches(original: Any, self: Any, generator: Any, *args: Any, **options: Any) -> Any:
        if "samples_per_epoch" in options:
            samples = options.pop("samples_per_epoch")
            options["steps_per_epoch"] = samples // getattr(generator, "batch_size", 1)
        return original(self, generator, *args, **options)

    ends = {"input": "inputs", "output": "outputs"}
    for method in ("__new__", "__init__"):
        _accept_old_calls(keras_source("engine.training").Model, method, ends)
    _accept_old_calls(keras_source("engine.functional").Functional, "__init__", ends)
