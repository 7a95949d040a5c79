"""An abstract interpreter that walks a program from its entry and records what it builds."""
