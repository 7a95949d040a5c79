"""Runs inside the program under test and records what it computes.

These files run on Python 3.7 with TF 1.15 as well as on current TensorFlow, in interpreters
that lack tf2migrate. They import nothing from it, and it imports only from `isolation`.
"""
