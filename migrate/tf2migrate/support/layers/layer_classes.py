"""The classes of `tf.layers`, each of which calls the function that does the same."""

from typing import Any

from tf2migrate.support.layers.convolutions import (
    Conv2D,
    average_pooling,
    conv2d_transpose,
    max_pooling,
    separable_conv2d,
)
from tf2migrate.support.layers.layer_parts import Layer
from tf2migrate.support.layers.layers import dropout, flatten
from tf2migrate.support.layers.normalization import batch_normalization
from tf2migrate.support.variables.store import store


class _FunctionLayer(Layer):
    """Takes the arguments of `function` but the inputs. All its calls share the variables."""

    function: Any
    has_variables = True

    def __init__(
        self,
        *settings: Any,
        trainable: bool = True,
        name: str | None = None,
        dtype: Any = None,
        _reuse: Any = None,
        _scope: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(trainable, name, dtype, _reuse=_reuse, _scope=_scope)
        self._settings, self._options = settings, options

    def call(self, inputs: Any, **mode: Any) -> Any:
        if self.has_variables:
            mode.update(trainable=self.trainable, name=store.get_variable_scope())
        return type(self).function(inputs, *self._settings, **self._options, **mode)


class Conv3D(Conv2D):
    """`conv3d` as an object."""


class Conv2DTranspose(_FunctionLayer):
    """`conv2d_transpose` as an object."""

    function = conv2d_transpose


class Conv3DTranspose(Conv2DTranspose):
    """`conv3d_transpose` as an object."""


class SeparableConv2D(_FunctionLayer):
    """`separable_conv2d` as an object."""

    function = separable_conv2d


class SeparableConv1D(SeparableConv2D):
    """`separable_conv1d` as an object."""


class BatchNormalization(_FunctionLayer):
    """`batch_normalization` as an object. Its calls take `training`."""

    function = batch_normalization

    def call(self, inputs: Any, training: Any = False) -> Any:  # type: ignore[override]
        return super().call(inputs, training=training)


class Dropout(_FunctionLayer):
    """`dropout` as an object. Its calls take `training`."""

    function, has_variables = dropout, False

    def call(self, inputs: Any, training: Any = False) -> Any:  # type: ignore[override]
        return super().call(inputs, training=training)


class Flatten(_FunctionLayer):
    """`flatten` as an object."""

    function, has_variables = flatten, False


class MaxPooling(_FunctionLayer):
    """`max_pooling` as an object."""

    function, has_variables = max_pooling, False


class AveragePooling(_FunctionLayer):
    """`average_pooling` as an object."""

    function, has_variables = average_pooling, False
