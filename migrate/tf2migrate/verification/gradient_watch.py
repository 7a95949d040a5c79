"""Runs a TF2 program, and notes what each tape gives each variable.

This file is the main script of a child process, whose Python need not have tf2migrate. Its one
argument is a JSON file that describes the job. It is given `send`, to report its steps.
"""

from __future__ import annotations

import functools
import json
import os
import re
import runpy
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn, Optional

Place = Optional[tuple[str, int]]  # noqa: UP045 - evaluated, also by Python 3.9
_NEVER = sys.maxsize
_FLAT = ("Round", "Rint", "Floor", "Ceil", "FloorDiv")
_SHAPE_ONLY = ("Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike", "VariableShape")


@dataclass(eq=False)
class Op:
    """One executed op. It holds the ids of tensors, never the tensors."""

    kind: str
    inputs: list[int]
    outputs: list[int]
    place: Place
    tapes: list[int]
    is_continuous: bool


class Fate(NamedTuple):
    """What becomes of the values that are computed from a tensor. The numbers count ops."""

    reaches_loss: bool = False
    first_obstacle: int = _NEVER  # On the way to the loss.
    first_numpy: int = _NEVER
    last_taped: int = -1

    def join(self, other: Fate) -> Fate:
        return Fate(
            self.reaches_loss or other.reaches_loss,
            min(self.first_obstacle, other.first_obstacle),
            min(self.first_numpy, other.first_numpy),
            max(self.last_taped, other.last_taped),
        )


class Watch:
    def __init__(self, job: dict[str, Any]) -> None:
        import tensorflow as tf

        self.tf, self.job = tf, job
        self.ops: list[Op] = []
        self.made_at: dict[int, Place] = {}
        self.tapes: list[int] = []
        self.requests: Counter[Place] = Counter()
        self.seen: dict[tuple[Place, int], dict[str, Any]] = {}
        self.is_paused = False

    def place(self) -> Place:
        frame: Any = sys._getframe(1)
        while frame:
            if path := _own_path(frame.f_code.co_filename, self.job["root"]):
                return path, frame.f_lineno
            frame = frame.f_back
        return None

    def on_op(self, kind: Any, inputs: Any, attrs: Any, outputs: Any, *_: Any, **__: Any) -> None:
        kind = self.tf.compat.as_str(kind)  # Ops that miss the fast path come as bytes.
        if self.is_paused or kind in _SHAPE_ONLY or not self.tf.executing_eagerly():
            return
        given, made = _ids(inputs), _ids(outputs)
        if kind == "VarHandleOp":
            self.made_at.update(dict.fromkeys(made, self.place()))
        if kind.startswith(("Assign", "ResourceScatter")):
            given, made = given[1:], given[:1]
        continuous = all(t.dtype.is_floating or t.dtype.is_complex for t in list(outputs)[:1])
        self.ops.append(Op(kind, given, made, self.place(), list(self.tapes), continuous))

    def install(self) -> None:
        from tensorflow.python.framework import op_callbacks

        tape, tensor = self.tf.GradientTape, type(self.tf.constant(0.0))
        self.tf.config.run_functions_eagerly(True)
        op_callbacks.add_op_callback(self.on_op)
        _after(tape, "__enter__", lambda _, own: self.tapes.append(id(own)))
        _after(tape, "__exit__", lambda _, own, *__: self.tapes.remove(id(own)))
        for name in ("numpy", "__array__", "__float__"):
            _after(tensor, name, lambda _, own, *__, **___: self.on_op("numpy", [own], (), []))
        # numpy reads a tensor's buffer unnoticed, but it does look for these.
        tensor.__array_function__ = lambda *given: self.in_numpy(*given)
        tensor.__array_wrap__ = lambda *given: self.from_ufunc(*given)
        _after(self.tf, "numpy_function", self.on_numpy_function)
        take = tape.gradient

        def gradient(own: Any, target: Any, sources: Any, *more: Any, **named: Any) -> Any:
            # An outer tape may differentiate this gradient, so only then are its ops of interest.
            self.is_paused = not set(self.tapes) - {id(own)}
            try:
                result = take(own, target, sources, *more, **named)
                self.is_paused = True
                self.on_gradient(id(own), target, sources, result)
            finally:
                self.is_paused = False
            return result

        tape.gradient = gradient

    def in_numpy(self, tensor: Any, function: Any, types: Any, given: Any, named: Any) -> Any:
        self.on_op("numpy", given, (), [])
        return getattr(function, "_implementation", function)(*given, **named)

    def from_ufunc(self, tensor: Any, array: Any, *_: Any) -> Any:
        self.on_op("numpy", [tensor], (), [])
        return array[()] if array.ndim == 0 else array

    def on_numpy_function(
        self, result: Any, func: Any = None, inp: Any = (), *_: Any, **__: Any
    ) -> None:
        self.on_op("numpy", inp or (), (), [])

    def on_gradient(self, tape: int, target: Any, sources: Any, result: Any) -> None:
        flatten, place = self.tf.nest.flatten, self.place()
        fates = functools.cache(lambda: self.fates(_ids(flatten(target)), tape))
        for source, gradient in zip(flatten(sources), flatten(result)):  # noqa: B905
            if (handle := getattr(source, "handle", None)) is None:
                continue
            name = getattr(source, "path", None) or source.name.partition(":")[0]
            entry = self.seen.setdefault(
                (place, handle._id), {"id": handle._id, "name": name, "place": place, "states": []}
            )
            entry["states"].append(self.state(gradient))
            if gradient is None and "cause" not in entry:
                is_integer = self.tf.as_dtype(source.dtype).is_integer
                entry["cause"], entry["break"] = (
                    ("integer", self.made_at.get(handle._id))
                    if is_integer
                    else self.end_of_path(handle._id, fates().get(handle._id, Fate()), tape)
                )
        self.requests[place] += 1
        globals()["send"](step=max(self.requests.values()))
        if self.requests[place] >= self.job["steps"]:
            self.finish(None)

    def state(self, gradient: Any) -> str:
        if gradient is None:
            return "none"
        values = self.tf.abs(getattr(gradient, "values", gradient))
        if not self.tf.reduce_all(self.tf.math.is_finite(values)):
            return "not finite"
        return "fine" if self.tf.reduce_any(values > 0) else "zero"

    def fates(self, targets: list[int], tape: int) -> dict[int, Fate]:
        """Of every tensor, in one pass from the last op back."""
        fates = dict.fromkeys(targets, Fate(reaches_loss=True))
        for index, op in reversed(list(enumerate(self.ops))):
            fate = functools.reduce(Fate.join, (fates.get(i, Fate()) for i in op.outputs), Fate())
            if fate.reaches_loss and self.obstacle(op, tape):
                fate = fate._replace(first_obstacle=index)
            if tape in op.tapes and op.place:
                first_numpy = index if op.kind == "numpy" else _NEVER
                fate = fate.join(Fate(first_numpy=first_numpy, last_taped=index))
            for given in op.inputs:
                fates[given] = fate.join(fates.get(given, fate))
        return fates

    def end_of_path(self, variable: int, fate: Fate, tape: int) -> tuple[str, Place]:
        """Why, and where, what is computed from a variable stops carrying its gradient."""
        if fate.first_obstacle != _NEVER:
            op = self.ops[fate.first_obstacle]
            return self.obstacle(op, tape), op.place
        if fate.reaches_loss:
            return "unwatched", self.made_at.get(variable)
        if fate.first_numpy != _NEVER:
            return "numpy", self.ops[fate.first_numpy].place
        if fate.last_taped >= 0:
            return "dropped", self.ops[fate.last_taped].place
        return "unused", self.made_at.get(variable)

    def obstacle(self, op: Op, tape: int) -> str:
        from tensorflow.python.framework import ops

        if op.kind.startswith(("Assign", "ResourceScatter")):
            return "assign"
        if tape not in op.tapes:
            return "outside"
        try:
            has_gradient = ops._gradient_registry.lookup(op.kind) is not None
        except LookupError:
            has_gradient = False
        return "" if has_gradient and op.is_continuous and op.kind not in _FLAT else f"op {op.kind}"

    def finish(self, error: str | None) -> NoReturn:
        result = {
            "version": 1,
            "steps": max(self.requests.values(), default=0),
            "variables": list(self.seen.values()),
            "error": error,
        }
        with open(self.job["result"], "w", encoding="utf-8") as file:
            json.dump(result, file)
        os._exit(0)


@functools.cache
def _own_path(path: str, root: str) -> str | None:
    """The relative path of a file of the user's. An environment may lie in their tree too."""
    is_ours = path == __file__ or os.path.basename(path).startswith("tf2_support")
    if is_ours or not path.startswith(root + os.sep) or "site-packages" in path[len(root) :]:
        return None
    return os.path.relpath(path, root).replace(os.sep, "/")


def _ids(tensors: Any) -> list[int]:
    found: list[int] = []
    for tensor in tensors:
        if isinstance(tensor, (list, tuple)):
            found += _ids(tensor)
        elif isinstance(number := getattr(getattr(tensor, "handle", tensor), "_id", None), int):
            found.append(number)
    return found


def _after(owner: type, name: str, note: Callable[..., object]) -> None:
    original = getattr(owner, name)

    def noting(*given: Any, **named: Any) -> Any:
        result = original(*given, **named)
        note(result, *given, **named)
        return result

    setattr(owner, name, noting)


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        job = json.load(file)
    entry = os.path.join(job["root"], job["entry"])
    sys.path[:1] = []
    watch = Watch(job)
    watch.install()
    sys.path[:0] = [os.path.dirname(entry), job["root"]]
    sys.argv = [entry, *job["args"]]
    try:
        runpy.run_path(entry, run_name="__main__")
    except SystemExit as stop:
        watch.finish(f"The program exited with {stop.code}." if stop.code else None)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if _own_path(frame.filename, job["root"])]
        where = (
            f"{os.path.relpath(own[-1].filename, job['root'])}:{own[-1].lineno}: " if own else ""
        )
        # Keras sets the cause in bold, between lines about the layer.
        text = " ".join(re.sub(r"\x1b\[\d+m", "", str(error)).split())
        watch.finish(f"{where}{type(error).__name__}: {text[:300]}")
    watch.finish(None)


if __name__ == "__main__":
    main()
