"""The text preprocessing of tf.contrib.learn."""

import collections
import pickle
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np


def _tokenize(documents: Iterable[str]) -> Iterator[list[str]]:
    """Split into words; acronyms and the parts of CamelCase count as words."""
    word = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z][a-z]+(?=[A-Z])|[-'\w]+")
    return map(word.findall, documents)


# kept-whole: another program may load it from a pickle.
class CategoricalVocabulary:
    """Numbers words from 1 as they appear. Once it is frozen, new words get 0."""

    def __init__(self, unknown_token: str = "<UNK>") -> None:
        self._mapping = {unknown_token: 0}
        self._reverse_mapping = [unknown_token]
        self._freq: dict[Any, int] = collections.defaultdict(int)
        self._freeze = False

    def __len__(self) -> int:
        return len(self._mapping)

    def freeze(self, freeze: bool = True) -> None:
        """Stop, or resume, taking new words."""
        self._freeze = freeze

    def get(self, category: Any) -> int:
        """The id of a word."""
        if category not in self._mapping and not self._freeze:
            self._mapping[category] = len(self)
            self._reverse_mapping.append(category)
        return self._mapping.get(category, 0)

    def add(self, category: Any, count: int = 1) -> None:
        """Count a word."""
        if self.get(category):
            self._freq[category] = self._freq.get(category, 0) + count

    def trim(self, min_frequency: int, max_frequency: int = -1) -> None:
        """Keep words counted strictly between the limits, renumbered from the most frequent."""
        ranked = sorted(self._freq.items(), key=lambda w: (-w[1], isinstance(w[0], str), w[0]))
        self._freq = {w: n for w, n in ranked if n > min_frequency and not 0 < max_frequency <= n}
        self._reverse_mapping[1:] = self._freq
        self._mapping = {word: index for index, word in enumerate(self._reverse_mapping)}

    def reverse(self, class_id: int) -> Any:
        """The word with this id."""
        return self._reverse_mapping[class_id]


class _VocabularyUnpickler(pickle.Unpickler):
    """Also reads the files that TF1 wrote, which name its own modules."""

    def find_class(self, module: str, name: str) -> Any:
        if ".contrib.learn." not in module:
            return super().find_class(module, name)
        classes = {each.__name__: each for each in (VocabularyProcessor, CategoricalVocabulary)}
        return _tokenize if name == "tokenizer" else classes[name]


# kept-whole: another program may load it from a pickle.
class VocabularyProcessor:
    """Turns documents into arrays of word ids, cut or padded with 0 to one length."""

    def __init__(
        self,
        max_document_length: int,
        min_frequency: int = 0,
        vocabulary: Any = None,
        tokenizer_fn: Any = None,
    ) -> None:
        self.max_document_length = max_document_length
        self.min_frequency = min_frequency
        self.vocabulary_ = vocabulary or CategoricalVocabulary()
        self._tokenizer = tokenizer_fn or _tokenize

    def fit(self, raw_documents: Iterable[str], unused_y: Any = None) -> "VocabularyProcessor":
        """Learn the vocabulary, and freeze it."""
        for words in self._tokenizer(raw_documents):
            for word in words:
                self.vocabulary_.add(word)
        if self.min_frequency > 0:
            self.vocabulary_.trim(self.min_frequency)
        self.vocabulary_.freeze()
        return self

    def transform(self, raw_documents: Iterable[str]) -> Iterator[Any]:
        """Yield the ids of each document."""
        for words in self._tokenizer(raw_documents):
            ids = [self.vocabulary_.get(word) for word in list(words)[: self.max_document_length]]
            yield np.array(ids + [0] * (self.max_document_length - len(ids)), np.int64)

    def fit_transform(self, raw_documents: Iterable[str], unused_y: Any = None) -> Iterator[Any]:
        """`fit`, then `transform`."""
        return self.fit(raw_documents).transform(raw_documents)

    def reverse(self, documents: Iterable[Iterable[int]]) -> Iterator[str]:
        """Yield the words of each array of ids, joined by spaces."""
        return (" ".join(map(self.vocabulary_.reverse, ids)) for ids in documents)

    def save(self, filename: Any) -> None:
        """Write this object as a pickle."""
        with open(filename, "wb") as file:
            pickle.dump(self, file)

    @classmethod
    def restore(cls, filename: Any) -> Any:
        """Read what `save` wrote, here or in TF1. Like any pickle, the file must be trusted."""
        with open(filename, "rb") as file:
            return _VocabularyUnpickler(file).load()
