"""Rules for programs that cannot work as written, and have one sensible repair."""
