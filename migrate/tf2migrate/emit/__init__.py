"""Writes source text: edits that keep untouched lines, imports, and the support file."""
