"""Shares long lists of slow cases between `make test` and `pytest -m release`."""

import zlib

import pytest


def halved(names, always=()):
    """Parameters of which `make test` runs about half. A new name moves none of the others."""
    return [
        name
        if name in always or zlib.crc32(name.encode()) % 2
        else pytest.param(name, marks=pytest.mark.release)
        for name in names
    ]
