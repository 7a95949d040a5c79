"""Python 2 that the syntax port leaves. The bridge applies these rules too."""
