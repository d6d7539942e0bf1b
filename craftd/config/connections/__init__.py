"""The table of each outside service in config.toml.

A module's `read` turns its section into a value, whose `secrets` names those that the connection uses.
"""
