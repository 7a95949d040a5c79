"""From a trace to a plan: which code stays in setup, and which becomes blocks and steps."""
