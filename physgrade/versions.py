"""The versions of the rules and of the stored formats."""

# Raise it when the same inputs and thresholds would give other bytes: every cell is then read and scored again.
RULES_VERSION = 2

# Of everything that users store: the output files, the tables and the run records.
FORMAT_VERSION = 2
