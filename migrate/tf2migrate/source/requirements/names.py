"""Which files declare requirements, and the rule under which they are reported."""

import re

RULE = "requirements-pin"
MESSAGE = (
    "These requirements do not suit the TensorFlow that the new code needs. `convert` updates "
    "them, and lifts the pins that cannot be installed beside it."
)
OLD_SUFFIX = "-tf1"

_DECLARES = re.compile(
    r"(^|/)(([^/]*(requirement|constraints|reqs|deps)[^/]*|requirements/[^/]*)\.(txt|in|pip)"
    r"|[^/]*(env|conda|requirements)[^/]*\.ya?ml"
    r"|setup\.py|setup\.cfg|pyproject\.toml|Pipfile)$",
    re.IGNORECASE,
)
_KEPT = re.compile(r"[-_.]tf1\.\w+$")


def is_requirements_file(path: str) -> bool:
    return bool(_DECLARES.search(path)) and not (holds_old_pins(path) or "-lock." in path)


def may_be_data(path: str) -> bool:
    """Whether the name alone is too little to go by."""
    return path.endswith((".txt", ".in", ".pip")) and "requirement" not in path.lower()


def holds_old_pins(path: str) -> bool:
    return bool(_KEPT.search(path))
