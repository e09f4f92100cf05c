"""One stage to a module, raced on the CPU against the libraries that do the same work."""
