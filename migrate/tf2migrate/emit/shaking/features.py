"""What a program cannot do without writing one of a few words.

A marker lists a feature along with a definition that its statement needs. In an existing support
file, that definition shows that the feature is there.
"""

import re

# These gradients go straight to an optimizer. A subclass of one could pass them on.
_APPLIED = r"(?<!apply_gradients\(zip\(tape\.)(?<!apply_)(?<!stop_)"
FEATURES = {
    "<devices>": re.compile(r"device\b"),
    "<gradients>": re.compile(rf"{_APPLIED}gradient|jacobian|IndexedSlices|Optimizer\w*\):"),
    "<sparse tensors>": re.compile(
        r"[sS]parse(?!_softmax|_categorical)|VarLen|ctc_|string_split|split_strings"
        r"|feature_column|\.sets\b|import.*\bsets\b"
    ),
}


def features_in(text: str) -> set[str]:
    return {feature for feature, words in FEATURES.items() if words.search(text)}
