"""Passes that make a plan read better where a local condition holds, and else leave it."""
