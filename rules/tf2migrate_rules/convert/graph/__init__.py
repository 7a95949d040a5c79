"""Sessions, placeholders, control flow and the graph itself."""
