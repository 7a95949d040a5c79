"""Ops and distributions that moved, changed or went."""
