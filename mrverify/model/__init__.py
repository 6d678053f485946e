"""A Python program as modules, units and resolved bindings."""
