"""Verify mechanical refactors."""

__version__ = "0.1.0"
