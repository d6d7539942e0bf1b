"""One run with no daemon: the same engine, in a process and a ledger that last only as long as the run."""
