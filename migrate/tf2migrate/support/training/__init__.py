"""Optimizers, losses, summaries, Estimators and training loops."""
