"""Real work on a real daemon, under faults. docs/faults.md has the method."""
