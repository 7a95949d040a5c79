"""Rules for TF1 idioms that `convert` rewrites."""
