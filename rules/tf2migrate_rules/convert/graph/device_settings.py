"""What a program's session options ask of its devices."""

import ast
from dataclasses import dataclass, field, replace

from tf2migrate.rule import Call, Const, Container, Handle, Site, Value, options
from tf2migrate_rules.convert.data.layouts import entries_of

GROWTH = "allow_growth"
COUNTS = {"CPU": "cpu_count", "GPU": "gpu_count"}
OF_GPUS = ("visible_device_list", "per_process_gpu_memory_fraction", GROWTH)
UNREADABLE = "these options"


@dataclass(eq=False)
class Setting:
    """One execution of what gives a parameter of `configure_devices` its value."""

    name: str
    site: Site
    node: ast.expr | None
    value: Value | None


@dataclass
class Devices:
    """What the program asks of its devices."""

    settings: list[Setting] = field(default_factory=list)
    users: list[tuple[Site, Value | None, list[Setting]]] = field(default_factory=list)


def note(call: Call, name: str, node: ast.expr | None, value: Value | None) -> list[Setting]:
    """The settings that a field of the configuration stands for."""
    if name == "gpu_options" and value and not isinstance(value, Container):
        return settings_in(value, call.site)
    if name in ("gpu_options", "device_count") and isinstance(value, Container):
        pairs = zip(getattr(node, "keys", ()), getattr(node, "values", ()), strict=True)
        written = {getattr(key, "value", None): item for key, item in pairs}
        found = []
        for entry in entries_of(value):
            key = entry.key.value if isinstance(entry.key, Const) and entry.certain else "**"
            found += note(call, COUNTS.get(key, key), written.get(key), entry.value)
        return found
    if name in ("**", "device_count") and value != Const(None):
        name = UNREADABLE
    if name not in (*COUNTS.values(), *OF_GPUS, UNREADABLE):
        return []
    call.trace.state(Devices).settings.append(setting := Setting(name, call.site, node, value))
    return [setting]


def settings_in(config: Value, site: Site) -> list[Setting]:
    """All that may have been set on a configuration so far, in order."""
    held = [option for option in options(config) if option != Const(None)]
    found = [s for one in held if isinstance(one, Handle) for s in one.info.get("settings", ())]
    places = [{s.site.node for s in getattr(one, "info", {}).get("settings", ())} for one in held]
    shared = set.intersection(*places) if len(held) == len(options(config)) else set()
    # Of several that differ, the one that is used must be the one whose branch was taken.
    is_clear = len(options(config)) == 1 or all(
        isinstance(one, Handle) and not set(one.born.guards) <= set(site.action.guards)
        for one, own in zip(held, places, strict=True)
        if own - shared
    )
    if not is_clear:
        return [replace(setting, node=None, value=None) for setting in found]
    return sorted(found, key=lambda setting: setting.site.time)


def starts_session(call: Call, parameter: str, *more: Setting) -> None:
    """Note that TF1 set up its devices here, by the configuration in `parameter`."""
    config = call[parameter]
    settings = [*(settings_in(config, call.site) if config else ()), *more]
    call.trace.state(Devices).users.append((call.site, config, settings))
