"""Ops and distributions that TF2 lacks or has changed."""
