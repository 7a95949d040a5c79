"""Leaves out of the support file the definitions, methods and options that nothing reaches."""
