"""A notebook's commands that select or install TensorFlow, and what goes with it."""

import re

from tf2migrate.source import pins

_COLAB_VERSION = re.compile(r"^([ \t]*%?tensorflow_version +)1\S*", re.MULTILINE)
_COMMAND = re.compile(
    r"^[ \t]*(?:[!%](?!%)|(?:sudo|python\S*|pip\S*|conda|mamba|uv) )(?:\\\n|.)*", re.MULTILINE
)
_WORD = r""""[^"\n]*"|'[^'\n]*'|[^\s"';&|#\\]+"""
_INSTALL = re.compile(
    rf"(\b(?:pip[\d.]*|conda|mamba)(?: +-\S+)* +install)((?:(?:[ \t]|\\\n)+(?:{_WORD}))+)"
)


def asking_for_tensorflow2(cell: str) -> str:
    def install(found: re.Match[str]) -> str:
        return found[1] + re.sub(_WORD, lambda word: _mended(word[0]), found[2])

    cell = _COLAB_VERSION.sub(r"\g<1>2.x", cell)
    return _COMMAND.sub(lambda command: _INSTALL.sub(install, command[0]), cell)


def _mended(word: str) -> str:
    quote = word[0] if word[0] in "'\"" else ""
    need = pins.parse_need(word.strip(quote))
    # The command must be left with something to install.
    if need is None or (new := pins.mended(need) or pins.TENSORFLOW) == need:
        return word
    quote = quote or '"' * bool(new.versions or new.extras)
    return f"{quote}{new}{quote}"
