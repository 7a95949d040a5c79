"""Shares long lists of slow cases between `make test` and `pytest -m release`."""

import zlib

import pytest


def sampled(names, one_in, always=()):
    """Parameters of which `make test` runs a share. A new name moves none of the others."""
    return [
        name
        if name in always or zlib.crc32(name.encode()) % one_in == 1
        else pytest.param(name, marks=pytest.mark.release)
        for name in names
    ]
