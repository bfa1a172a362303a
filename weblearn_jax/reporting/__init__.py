"""Results to look at: the report, the live page, and plots and galleries for notebooks."""
