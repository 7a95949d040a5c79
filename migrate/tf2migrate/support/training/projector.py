"""Tells TensorBoard's projector where the embeddings are."""

import json
import os
import types
from typing import Any


class _Embeddings(list[Any]):
    def add(self, **fields: Any) -> Any:
        """A new entry, for its `tensor_name`, `metadata_path` and `sprite` to be set."""
        sprite = types.SimpleNamespace(single_image_dim=[])
        self.append(types.SimpleNamespace(tensor_shape=[], sprite=sprite, **fields))
        return self[-1]


class ProjectorConfig:
    """The embeddings to show."""

    def __init__(self) -> None:
        self.embeddings = _Embeddings()


def _as_text(message: Any) -> str:
    """An object's attributes in the text format of protocol buffers."""
    lines = []
    for name, field in vars(message).items():
        for value in field if isinstance(field, list) else [field]:
            if not isinstance(value, types.SimpleNamespace):
                lines.append(f"{name}: {json.dumps(value, ensure_ascii=False, default=int)}\n")
            elif inner := _as_text(value):
                lines.append(f"{name} {{\n{inner}}}\n")
    return "".join(lines)


def visualize_embeddings(summary_writer: Any, config: Any) -> None:
    """Write the configuration into the writer's folder."""
    path = os.path.join(summary_writer.get_logdir(), "projector_config.pbtxt")
    with open(path, "w", encoding="utf-8") as file:
        file.write(_as_text(config))
