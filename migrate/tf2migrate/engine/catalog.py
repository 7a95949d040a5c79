"""The loaded rules and the symbol table, as one answer to "what is this name?"."""

from __future__ import annotations

import json
import pkgutil
from collections.abc import Callable, Collection, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from tf2migrate.analysis.call import Call
from tf2migrate.analysis.values import Value
from tf2migrate.emit.support_signatures import support_parameters
from tf2migrate.findings import Tf2MigrateError
from tf2migrate.rule import Rule, Symbol

BUILT_IN = "tf2migrate_rules"
ENTRY_POINTS = "tf2migrate.rules"
ANY_IN_TABLE = "tf.*"  # Under this name, a rule models every symbol that no other rule claims.
_NOT_PUBLIC = ("tf.contrib", "tf.python", "tf.examples")
_NO_REWRITE = "no-rewrite"


@cache
def _table() -> tuple[dict[str, dict[str, Any]], dict[str, str]]:
    table = json.loads(pkgutil.get_data(BUILT_IN, "data/symbols.json") or b"")
    del table["format"]
    return table, table.pop("aliases")


@cache
def load_rules(
    plugins: tuple[str, ...] = (), packages: tuple[str, ...] = (BUILT_IN,)
) -> tuple[Rule, ...]:
    found = (
        info
        for name in packages
        for info in pkgutil.walk_packages(import_module(name).__path__, f"{name}.")
    )
    modules = [import_module(info.name) for info in found if not info.ispkg]
    rules = [module.rule for module in modules if isinstance(getattr(module, "rule", None), Rule)]
    for name in plugins:
        from importlib.metadata import entry_points  # Slow to import.

        points = entry_points(group=ENTRY_POINTS)
        if name not in points.names:
            raise Tf2MigrateError(
                f"No installed package offers the rules {name!r} under the entry point group "
                f"{ENTRY_POINTS}. Install it, or take it out of `plugins`."
            )
        loaded = points[name].load()
        rules += [loaded] if isinstance(loaded, Rule) else loaded
    return tuple(dict.fromkeys(rules))


class Catalog:
    """Names that start with `tf.` are TF1's; those that start with `tf2.` are today's."""

    def __init__(self, rules: Sequence[Rule], bare_is_tf1: bool, disabled: Collection[str]) -> None:
        self.table, aliases = _table()
        self.rules, self.bare_is_tf1, self.disabled = rules, bare_is_tf1, disabled
        self.aliases = aliases | {old: new for rule in rules for old, new in rule.aliases.items()}
        self._resolved: dict[str, str] = {}
        self.symbols = {  # Later rules win, so the general advice loads first.
            self._canonical(name): symbol for rule in rules for name, symbol in rule.symbols.items()
        }
        known = [n for n in (*self.symbols, *self.aliases) if n.startswith(_NOT_PUBLIC)]
        self._modules = {name.rsplit(".", count)[0] for name in known for count in range(1, 8)}

    def _canonical(self, name: str) -> str:
        name = self.aliases.get(name, name)
        name = self.table.get(name, {}).get("canonical", name)
        return self.aliases.get(name, name)

    def resolve(self, dotted: str) -> str:
        if dotted not in self._resolved:
            owner, _, last = dotted.rpartition(".")
            self._resolved[dotted] = (
                self._member(self.resolve(owner), last) if owner else self._root(last)
            )
        return self._resolved[dotted]

    def _root(self, name: str) -> str:
        if name in ("tensorflow", "tensorflow_core"):
            return "tf" if self.bare_is_tf1 else "tf2"
        return self.aliases.get(name, name)

    def _member(self, owner: str, last: str) -> str:
        if owner in ("tf.compat", "tf2.compat") and last in ("v1", "v2"):
            return "tf" if last == "v1" else "tf2"
        name = f"{owner}.{last}"
        if not name.startswith("tf2.") or name in self.symbols:
            return self._canonical(name)
        old = f"tf.{name[4:]}"
        entry = self.table.get(old, {})
        is_same = entry.get("same") and entry["v2"] == old and entry["type"] != "module"
        is_old = entry.get("gone") or old.startswith(_NOT_PUBLIC)
        return self._canonical(old) if is_same or is_old else self._canonical(name)

    def claims(self, name: str) -> bool:
        return name in self.symbols

    def governs(self, name: str) -> bool:
        return name.partition(".")[0] in ("tf", "tf2") or name in self.symbols

    def is_module(self, name: str) -> bool:
        is_value = name in self.symbols and not self.symbols[name].advice
        if name in ("tf", "tf2", "tf.compat", "tf2.compat") or (
            name in self._modules and not is_value
        ):
            return True
        return self._entry(name).get("type") == "module"

    def _entry(self, name: str) -> dict[str, Any]:
        return self.table.get(name.replace("tf2.", "tf.", 1), {})

    def exports(self, module: str, name: str) -> bool:
        member = self.resolve(f"{module}.{name}")
        return self.governs(module) and (member in self.symbols or bool(self._entry(member)))

    def _advice(self, name: str) -> Symbol | None:
        prefixes = (name.rsplit(".", count)[0] for count in range(name.count(".") + 1))
        found = (self.symbols.get(prefix) for prefix in prefixes)
        nearest = next(filter(None, found), None)
        return nearest if nearest and nearest.advice else None

    def reference(self, name: str) -> str | None:
        if self._advice(name):
            return None
        if name in self.symbols:
            return self.symbols[name].reference
        if name.startswith("tf2") or name == "tf":
            return name.replace("tf2", "tf", 1)
        if name.startswith(("tf.keras.", "tf.compat.", "tf.__", "tf.version.")):
            return name
        owner, _, member = name.rpartition(".")
        entry = self.table.get(owner, {})
        has_members = entry.get("type") not in ("module", "function")
        if name not in self.table and has_members and entry.get("same"):
            return f"{entry['v2']}.{member}"
        return self.table.get(name, {}).get("v2")

    def is_unchanged(self, written: str, today: str) -> bool:
        name, today = self.resolve(written), today.replace("tensorflow", "tf", 1)
        if (reference := self.reference(name)) is None:
            return False
        if name in self.symbols and reference != self.table.get(name, {}).get("v2"):
            return reference == today
        own = self.table.get(today, {})
        return reference == today or (own.get("v2") == today and self._canonical(today) == name)

    def rule_of(self, name: str) -> tuple[str, str]:
        shown = name.replace("tf2.", "tf.", 1)
        if symbol := self._advice(name):
            return symbol.rule.id, f"{shown} has no rewrite. {symbol.advice}"
        if name in self.symbols:
            return self.symbols[name].rule.id, self.symbols[name].rule.message
        if name == "import" or self.reference(name):
            rule = self.symbols[ANY_IN_TABLE].rule
            return rule.id, rule.message
        return _NO_REWRITE, (
            f"{shown} is not in TF2, and has no rewrite. Check that TF 1.15 has it, and write it "
            "with plain TensorFlow ops."
        )

    def lacks(self, name: str) -> bool:
        """Whether a name that it governs has no rewrite, wherever it stands."""
        symbol = self.symbols.get(name)
        return self.reference(name) is None and not (symbol and symbol.model)

    def attribute(self, name: str) -> Callable[[Call], Value | None] | None:
        symbol = self.symbols.get(name)
        return self._prepared(symbol, name) if symbol and symbol.is_attribute else None

    def handler(self, name: str) -> Callable[[Call], Value | None] | None:
        symbol = self.symbols.get(name)
        if symbol and symbol.model and not symbol.is_attribute:
            return self._prepared(symbol, name)
        if self.governs(name) and not name.startswith(("tf.keras.", "tf2.keras.")):
            if self.lacks(name):
                return self._refuse
            if not symbol and self._entry(name):
                return self._prepared(self.symbols[ANY_IN_TABLE], name)
        return None

    def _refuse(self, call: Call) -> None:
        call.rule, advice = self.rule_of(call.name)
        raise call.refuse_by_name(advice)

    def _prepared(self, symbol: Symbol, name: str) -> Callable[[Call], Value | None]:
        def model(call: Call) -> Value | None:
            assert symbol.model
            call.rule, call.entry = symbol.rule.id, self._entry(name)
            if symbol.rule.id in self.disabled:
                raise call.refuse_by_name(
                    f"{name} needs the rule {symbol.rule.id}, which is disabled. Take it out of "
                    "`disable`, or port this call by hand."
                )
            if name.startswith("tf2.") and name not in self.symbols:
                return symbol.model(call)
            if (parameters := self._parameters(symbol, name)) is not None:
                # TF2 code may pass arguments that are newer than the table.
                is_closed = isinstance(parameters, list) and "**" not in "".join(parameters[-1:])
                is_newer = is_closed and not (call.builds_graph or self.bare_is_tf1)
                call.bind([*parameters, "**newer"] if is_newer else parameters)
            return symbol.model(call)

        return model

    def _parameters(self, symbol: Symbol, name: str) -> str | list[str] | None:
        if symbol.parameters is not None or symbol.is_attribute:
            return symbol.parameters
        if symbol.reference and symbol.reference.startswith("support."):
            return support_parameters(symbol.reference.removeprefix("support."))
        found: list[str] | None = self.table.get(name, {}).get("params")
        return found
