"""Gradients, optimizers, losses, summaries, Estimators and training loops."""
