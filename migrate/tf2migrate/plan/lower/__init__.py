"""Brings any program to blocks and names, whichever tensor is which."""
