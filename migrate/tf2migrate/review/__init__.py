"""Reviewing a branch: which findings are its own, the comments on them, and posting those."""
