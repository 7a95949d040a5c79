"""Fits a call's arguments to TF2's signature, by the symbol table."""

from tf2migrate.rule import Call


def names_of(parameters: list[str]) -> list[str]:
    return [parameter.partition("=")[0] for parameter in parameters]


def move_arguments(call: Call) -> None:
    entry = call.entry
    if "v2_params" not in entry or call.name.startswith("tf2."):
        return
    new, renamed = names_of(entry["v2_params"]), entry.get("rename", {})
    in_order = True
    for index, (name, argument) in enumerate(call.bound.items()):
        target = renamed.get(name, name)
        is_rival = name in renamed and target in call.bound and call[name] is None
        if name in entry.get("drop", ()) or is_rival:
            call.drop(name)
            in_order = False
        elif target not in new and not new[-1].startswith("**"):
            raise call.refuse(
                f"TF2's {entry['v2']} has no `{name}`. Remove the argument, or do what it does in "
                "code of your own."
            )
        elif argument.keyword:
            if target != name:
                call.change(name, keyword=target)
        elif not (in_order := in_order and new[index : index + 1] == [target]):
            call.change(name, keyword=target)
    given = {renamed.get(name, name) for name in call.bound}
    for name, text in entry.get("defaults", {}).items():
        if name not in given:
            call.add(name, text)
    loose = any(argument.keyword in ("*", "**") for argument in call.arguments)
    if loose and new != names_of(entry["params"]):
        raise call.refuse(
            f"The arguments of {call.name} moved, and these are only known when the program "
            "runs. Spell them out."
        )
