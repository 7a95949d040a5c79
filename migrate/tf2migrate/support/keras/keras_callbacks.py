"""Callbacks whose files or timing Keras 3 has changed."""

import math
from typing import Any

import keras
import tensorflow as tf

from tf2migrate.support.keras.keras_model_files import save_model
from tf2migrate.support.keras.keras_weight_files import save_weights


def monitor_mode(monitor: str) -> str:
    """Keras 2 took a quantity for one to maximize if its name said so."""
    return "max" if "acc" in monitor or monitor.startswith("fmeasure") else "min"


class Keras2Checkpoint(keras.callbacks.Callback):
    """`ModelCheckpoint`, with `period`, Keras 2's formats and any file name."""

    def __init__(
        self,
        filepath: Any,
        monitor: str = "val_loss",
        verbose: int = 0,
        save_best_only: bool = False,
        save_weights_only: bool = False,
        mode: str = "auto",
        period: int = 1,
        save_format: str | None = "h5",
    ) -> None:
        super().__init__()
        self.filepath, self.monitor, self.verbose = str(filepath), monitor, verbose
        self.save_best_only, self.save_weights_only = save_best_only, save_weights_only
        self.period, self.save_format, self.epochs = period, save_format, 0
        self.sign = (
            1 if (mode if mode in ("min", "max") else monitor_mode(monitor)) == "min" else -1
        )
        self.best = self.sign * math.inf

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.epochs += 1
        if self.epochs % self.period:
            return
        if self.save_best_only:
            if self.monitor not in logs:
                tf.get_logger().warning("Nothing is saved, as there is no %s.", self.monitor)
            if not self.sign * logs.get(self.monitor, math.nan) < self.sign * self.best:
                return
            self.best = logs[self.monitor]
        path = self.filepath.format(epoch=epoch + 1, **logs)
        if self.verbose:
            print(f"\nEpoch {epoch + 1}: saving the model to {path}")
        if self.save_weights_only:
            save_weights(self.model, path, save_format=self.save_format)
        else:
            save_model(self.model, path)


class Keras2EarlyStopping(keras.callbacks.EarlyStopping):
    """Restores the best weights only if it has stopped the training."""

    def on_train_end(self, logs: Any = None) -> None:
        if self.stopped_epoch:
            super().on_train_end(logs)
