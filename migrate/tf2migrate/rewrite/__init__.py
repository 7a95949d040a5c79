"""Turns the trace of a program into steps and setup, and writes the new source."""
