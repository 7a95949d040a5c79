"""Recurrent cells, and what runs and scores sequences."""
