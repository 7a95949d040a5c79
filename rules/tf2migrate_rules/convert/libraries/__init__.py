"""What numpy, SciPy and other libraries have changed. The bridge applies these rules too."""
