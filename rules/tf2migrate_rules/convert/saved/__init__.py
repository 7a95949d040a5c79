"""Models in files: importing, running, freezing and exporting them."""
