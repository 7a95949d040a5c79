"""The built-in rules: one idiom a file, each with a module-level `rule`."""
