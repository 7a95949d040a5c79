"""Edits the argument list of a call, and keeps its layout and comments."""

import re
from collections.abc import Mapping

_PLAIN_CALL = re.compile(r"(\w+)\(((?:\w+=)?\w+(?:, (?:\w+=)?\w+)*)?\)")


def with_arguments(
    call: str, kept: Mapping[int, str | None], added: Mapping[str, str | None]
) -> str:
    """`kept` maps places to new keywords, if any, and `added` maps names to theirs."""
    # Importing libcst takes longer than checking a small file, so only a layout is worth it.
    if not (plain := _PLAIN_CALL.fullmatch(call)):
        return _keeping_layout(call, kept, added)
    given = [text.rpartition("=") for text in (plain[2] or "").split(", ")]
    pairs = [(given[index][2], keyword or given[index][0]) for index, keyword in kept.items()]
    texts = [f"{keyword}={name}" if keyword else name for name, keyword in (*pairs, *added.items())]
    return f"{plain[1]}({', '.join(texts)})"


def _keeping_layout(
    call: str, kept: Mapping[int, str | None], added: Mapping[str, str | None]
) -> str:
    import libcst as cst

    tree = cst.parse_expression(call)
    assert isinstance(tree, cst.Call)
    tight = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))
    arguments = []
    for index, keyword in kept.items():
        argument = tree.args[index]
        if keyword:
            equal = argument.equal if argument.keyword else tight
            argument = argument.with_changes(keyword=cst.Name(keyword), equal=equal)
        arguments.append(argument)
    for name, keyword in added.items():
        value = cst.Name(name)
        arguments.append(cst.Arg(value, cst.Name(keyword), tight) if keyword else cst.Arg(value))
    if arguments:
        last = tree.args[-1] if tree.args else arguments[-1]
        ending = {"comma": last.comma, "whitespace_after_arg": last.whitespace_after_arg}
        plain = {
            "comma": cst.MaybeSentinel.DEFAULT,
            "whitespace_after_arg": cst.SimpleWhitespace(""),
        }
        arguments = [
            a.with_changes(**plain) if a.value is last.value and a is not arguments[-1] else a
            for a in arguments
        ]
        arguments[-1] = arguments[-1].with_changes(**ending)
    return cst.Module([]).code_for_node(tree.with_changes(args=arguments))
