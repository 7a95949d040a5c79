"""Steps, their inputs, and what runs once."""
