"""Editing one environment's files, so that they resolve with the new TensorFlow."""

from collections.abc import Iterator, Sequence

from tf2migrate.findings import Finding
from tf2migrate.source import pins
from tf2migrate.source.pins import Need
from tf2migrate.source.requirements.document import Declared, Document, Listing, manual
from tf2migrate.source.requirements.environments import Environment

_HASHES = (
    "The hashes in this file were those of the old versions, and pip takes all or none, so "
    "`convert` removes them. Generate them again, as with `pip-compile --generate-hashes`."
)


class Repinning:
    """`wanted` is what the programs need, TensorFlow first."""

    def __init__(self, environment: Environment, wanted: Sequence[Need]) -> None:
        self._documents = {document.path: document for document in environment.documents}
        self._new: dict[Declared, list[Need]] = {}
        self._rebuilt: set[Declared] = set()  # conda's builds are each for one Python.
        self.unmended: list[Finding] = []
        self.first_change: dict[str, Declared] = {}
        is_outdated = _is_outdated(environment.tensorflow) or not environment.tensorflow
        for document in environment.documents:
            own = [item for item in document.items if item.need.is_tensorflow]
            must_mend = _is_outdated(own) if own else is_outdated
            for listing in document.listings:
                self._mend(document, listing) if must_mend else self._leave(listing)
            self.unmended += document.doubts
        # Who chose a current TensorFlow has chosen its numpy.
        wanted = [need for need in wanted if is_outdated or need != pins.NUMPY]
        self.has_place = False
        for document, listing in list(self._places()):
            self._add(document, listing, wanted)
            self.has_place = True
        self._write()

    @property
    def edited(self) -> list[Document]:
        documents = self._documents.values() if self.first_change else ()
        return [d for d in documents if d.path in self.first_change or d.hashes]

    def _leave(self, listing: Listing) -> None:
        self._new |= {item: [item.need] for item in listing.items}

    def _mend(self, document: Document, listing: Listing) -> None:
        needs = [item.need for item in document.items]
        every_cap = listing.is_conda or bool(document.hashes) or pins.is_freeze(needs)
        has_live_tensorflow = any(i.need.is_tensorflow and i.need.applies for i in listing.items)
        self._rebuilt.update(listing.items if listing.is_conda else ())
        seen = set()
        # A package's own line goes before one that is renamed to it.
        for item in sorted(listing.items, key=lambda item: _is_renamed(item.need)):
            is_inert = has_live_tensorflow and not item.need.applies
            new = item.need if is_inert else pins.mended(item.need, every_cap=every_cap)
            if new is None or (new != item.need and (new.key, new.marker) in seen):
                self._new[item] = []
                continue
            seen.add((new.key, new.marker))
            self._new[item] = [new]
            if why := pins.why_unmendable(new):
                self.unmended.append(manual(item.span, why))

    def _places(self) -> Iterator[tuple[Document, Listing]]:
        """Each list that installs TensorFlow; failing that, each file's main list."""
        includes = [include for d in self._documents.values() for include in d.includes]
        constraints = {include.path for include in includes if include.is_constraint}
        lists = [
            (document, listing)
            for document in self._documents.values()
            if document.path not in constraints and "constraints" not in document.path
            for listing in sorted(document.listings, key=lambda listing: not listing.is_main)
            if listing.can_grow and self._needs(listing)
        ]
        named = [pair for pair in lists if any(n.is_tensorflow for n in self._needs(pair[1]))]
        main = [pair for pair in lists if pair[1].is_main]
        # The shortest name is that of the plain list, and not of one for tests or documents.
        yield from named or sorted(main, key=lambda pair: len(pair[0].path))[:1]

    def _needs(self, listing: Listing) -> list[Need]:
        return [need for item in listing.items for need in self._new[item] if need.applies]

    def _installed_with(self, document: Document, seen: set[str]) -> Iterator[Need]:
        seen.add(document.path)
        for listing in document.listings:
            needs = self._needs(listing)
            yield from (n for n in needs if listing.is_main or (n.is_tensorflow and len(seen) == 1))
        for include in document.includes:
            if include.path in self._documents.keys() - seen and not include.is_constraint:
                yield from self._installed_with(self._documents[include.path], seen)

    def _add(self, document: Document, listing: Listing, wanted: Sequence[Need]) -> None:
        present = [*self._needs(listing), *self._installed_with(document, set())]
        names = {"tensorflow" if need.is_tensorflow else need.key for need in present}
        kept = [item for item in reversed(listing.items) if self._new[item]]
        beside = next((item for item in kept if item.need.is_tensorflow), kept[0])
        self._new[beside] += [need for need in wanted if need.key not in names]

    def _write(self) -> None:
        for path, document in self._documents.items():
            changed = [item for item in document.items if self._new[item] != [item.need]]
            if not changed:
                continue
            self.first_change[path] = next((i for i in changed if i.need.is_tensorflow), changed[0])
            for item in document.items:
                if self._new[item] != [item.need] or item in self._rebuilt:
                    item.replace(self._new[item])
        for document in self.edited:
            for start, end in document.hashes:
                document.splice(start, end, "")
            if document.hashes:
                self.unmended.append(manual(document.span(*_trimmed(document)), _HASHES))


def _trimmed(document: Document) -> tuple[int, int]:
    start, end = document.hashes[0]
    return document.text.index("--", start), end


def _is_outdated(tensorflow: Sequence[Declared]) -> bool:
    needs = [item.need for item in tensorflow]
    live = [need for need in needs if need.applies] or needs
    return any(pins.mended(need) != need or pins.why_unmendable(need) for need in live)


def _is_renamed(need: Need) -> bool:
    return (pins.mended(need) or need).key != need.key
