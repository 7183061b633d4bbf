"""`PatternTree`: a prefix tree that users can update, mine, inspect and save."""
