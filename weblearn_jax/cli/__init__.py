"""The `weblearn` command: each module parses flags, calls a workflow and prints."""
