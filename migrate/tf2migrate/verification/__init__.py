"""Runs a TF1 program and its port, and compares their gradients and variables.

Importing this package imports neither TensorFlow nor numpy.
"""

from tf2migrate.verification.builders import RandomInput, assert_gradients_match
from tf2migrate.verification.environment import build_tf1_environment
from tf2migrate.verification.result import Verdict, Verification, VerificationError
from tf2migrate.verification.verifier import verify

__all__ = [
    "RandomInput",
    "Verdict",
    "Verification",
    "VerificationError",
    "assert_gradients_match",
    "build_tf1_environment",
    "verify",
]
