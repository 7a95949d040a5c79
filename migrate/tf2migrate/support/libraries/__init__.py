"""Plain Python that TF1 and other libraries have dropped."""
