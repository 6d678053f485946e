"""Verify the commits of a pull request that claim to be mechanical. All of the request's content is untrusted."""
