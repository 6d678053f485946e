"""The helpers that a transform script calls. These four names are public; the modules behind them are not."""

from mrverify.edit.blocks import Block
from mrverify.edit.errors import EditWarning, Refused
from mrverify.edit.project import Project

__all__ = ["Block", "EditWarning", "Project", "Refused"]
