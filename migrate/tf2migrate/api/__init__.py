"""The functions behind the commands. Import them from `tf2migrate`."""
