"""A differential fuzzer: random TF1 programs, converted and compared with what they printed."""

from fuzz import modes, programs, refactorings, statements

FAMILIES = {
    "spellings": programs.program,
    "modes": modes.program,
    "statements": statements.program,
    "refactorings": refactorings.program,
}
