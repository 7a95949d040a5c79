"""Rules for faults where the author must choose the repair."""
