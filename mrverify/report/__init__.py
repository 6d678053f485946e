"""A result in; text for a terminal, JSON, Markdown, HTML or SARIF out.

Each command has a `<command>_json.to_json(result)` and a `<command>_terminal.show(console, result, full)`.
"""
