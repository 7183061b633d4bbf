"""`fimbench history`: measure one entry at many commits, and find those that changed it."""
