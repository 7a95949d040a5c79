"""A differential fuzzer: random TF1 programs, converted and compared with what they printed."""

from fuzz import modes, programs, refactorings, state, statements

FAMILIES = {
    "spellings": programs.program,
    "modes": modes.program,
    "statements": statements.program,
    "state": state.program,
    "refactorings": refactorings.program,
}
