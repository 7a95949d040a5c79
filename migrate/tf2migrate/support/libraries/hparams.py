"""tf.contrib.training.HParams."""

import json
import re
from typing import Any


class HParams:
    """Named settings as attributes. Each keeps the type of its first value."""

    def __init__(self, **kwargs: Any) -> None:
        self._types: dict[str, tuple[type, bool]] = {}
        for name, value in kwargs.items():
            self.add_hparam(name, value)

    def __contains__(self, key: str) -> bool:
        return key in self._types

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.values().items())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({sorted(self.values().items())})"

    def add_hparam(self, name: str, value: Any) -> None:
        """Add a setting: one value, or a list that is not empty."""
        if getattr(self, name, None) is not None:
            raise ValueError(f"Hyperparameter name is reserved: {name}")
        is_list = isinstance(value, list | tuple)
        if is_list and not value:
            raise ValueError(f"Multi-valued hyperparameters cannot be empty: {name}")
        self._types[name] = type(value[0] if is_list else value), is_list
        setattr(self, name, value)

    def del_hparam(self, name: str) -> None:
        """Remove a setting, if it exists."""
        if self._types.pop(name, None):
            delattr(self, name)

    def _checked(self, name: str, value: Any) -> Any:
        kind = self._types[name][0]
        if kind is type(None):
            return value
        mixes = any((kind is own) != isinstance(value, own) for own in (bool, str))
        if mixes or (kind is int and not hasattr(value, "__index__")):
            raise ValueError(f"Could not cast hparam '{name}' of type {kind} from {value!r}")
        return value if isinstance(value, kind) else kind(value)

    def set_hparam(self, name: str, value: Any) -> None:
        """Change a setting to a value of a compatible type."""
        is_list = self._types[name][1]
        if isinstance(value, list) != is_list:
            raise ValueError(f"{name} takes {'a list' if is_list else 'a single value'}")
        values = [self._checked(name, item) for item in (value if is_list else [value])]
        setattr(self, name, values if is_list else values[0])

    def override_from_dict(self, values_dict: dict[str, Any]) -> "HParams":
        """Change several settings."""
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    def parse(self, values: str) -> "HParams":
        """Change settings as in "rate=0.1,sizes=[64,32],train=false"."""
        assignment = re.compile(r"([a-zA-Z][\w.]*)\s*=\s*(?:\[([^\]]*)\]|([^,\[]*))(?:$|,\s*)")
        if rest := assignment.sub("", values):
            raise ValueError(f"Malformed hyperparameter value: {rest}")
        truths = {"true": True, "True": True, "false": False, "False": False}
        for match in assignment.finditer(values):
            name, several, single = match.groups()
            if name not in self:
                raise ValueError(f"Unknown hyperparameter type for {name}")
            kind = self._types[name][0]
            texts = [single] if several is None else re.findall(r"[^ ,]+", several)
            items = [
                (truths[text] if text in truths else bool(int(text)))
                if kind is bool
                else kind(text)
                for text in texts
            ]
            self.set_hparam(name, items[0] if several is None else items)
        return self

    def parse_json(self, values_json: str) -> "HParams":
        """Change the settings in a JSON object."""
        return self.override_from_dict(json.loads(values_json))

    def to_json(self, indent: Any = None, separators: Any = None, sort_keys: bool = False) -> str:
        """The settings, functions aside, as a JSON object."""
        plain = {name: value for name, value in self.values().items() if not callable(value)}
        return json.dumps(plain, indent=indent, separators=separators, sort_keys=sort_keys)

    def values(self) -> dict[str, Any]:
        """The settings as a dict."""
        return {name: getattr(self, name) for name in self._types}

    def get(self, key: str, default: Any = None) -> Any:
        """A setting, or `default` if there is none of that name."""
        return getattr(self, key) if key in self else default
