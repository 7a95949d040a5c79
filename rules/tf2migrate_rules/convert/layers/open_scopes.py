"""The defaults that the open `arg_scope`s give a layer."""

from collections.abc import Callable

from tf2migrate.rule import Argument, Call, External, Handle, Value, either, options

Defaults = dict[Value, dict[str, Value]]  # For each function, its keyword arguments.
_MOST_SCOPES = 4  # Each layer is followed once for each.


def _innermost(call: Call) -> list[Handle]:
    """The scope that is open, or the several of which one is."""
    for context in reversed(call.state.contexts):
        scopes = [o for o in options(context) if isinstance(o, Handle) and o.kind == "ArgScope"]
        if scopes:
            return scopes
    return []


def in_each_open_scope(model: Callable[[Call], Value]) -> Callable[[Call], Value]:
    """For a model that reads the defaults, where a flag may have chosen the scope."""

    def in_each(call: Call) -> Value:
        def inside(scope: Value) -> Value:
            with call.state.changed(contexts=[*call.state.contexts, scope]):
                return model(call)

        if len(scopes := _innermost(call)) > _MOST_SCOPES:
            raise call.refuse(
                f"Any of {len(scopes)} arg_scopes may be open here. Write `with arg_scope(...)` in "
                "each branch, rather than choosing a scope first."
            )
        return call.each(either(scopes), inside) if scopes[1:] else model(call)

    return in_each


def _open_defaults(call: Call) -> Defaults:
    (found,) = [scope.info["defaults"] for scope in _innermost(call)] or [{}]
    return dict(found)


def scoped_arguments(call: Call, function: Value | None = None) -> list[Argument]:
    """What the open scopes add to the arguments of a call."""
    defaults = _open_defaults(call).get(function or External(call.name), {})
    given = {*call.bound, *(argument.keyword for argument in call.arguments)}
    return [Argument(value, name) for name, value in defaults.items() if name not in given]


def scope_with(call: Call, added: Defaults) -> Handle:
    """A scope that has these defaults on top of the open ones."""
    defaults = _open_defaults(call)
    for function, given in added.items():
        defaults[function] = defaults.get(function, {}) | given
    return scope_handle(call, defaults)


def scope_handle(call: Call, defaults: Defaults, *held: Value) -> Handle:
    values = [*held, *(value for given in defaults.values() for value in given.values())]
    scope = call.handle("ArgScope", defaults=defaults)
    if call.consume(*values):
        # The layers inside need this very statement, not only the tensors that it holds.
        call.keeps_state, call.suggested_name = True, "layer_defaults"
        scope.holds = (call.tensor(inputs=values),)
    return scope


def scope_tensors(call: Call) -> list[Value]:
    """Stand for the open scopes that hold tensors, which a step must open again."""
    contexts = (option for context in call.state.contexts for option in options(context))
    return [c for c in contexts if isinstance(c, Handle) and c.kind == "ArgScope" and c.holds]
