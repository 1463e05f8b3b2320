"""The master, which runs one process per role, and the pools that need no set-up."""
