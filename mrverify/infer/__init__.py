"""From what `check` has paired to a script (`transform`), and to a mechanical commit and the rest (`untangle`)."""
