"""What in a module or class depends on what, and a way to split it without cycles."""
