"""Keeps a run's writes away from the real files.

A *guard* is asked before each write. It makes the write private or raises `Blocked`, which ends
the run. `overlay` and `mirror` are the two guards. `syscalls` brings them the writes on Linux, and
`hooks` elsewhere. Nothing here needs more than the standard library.
"""
