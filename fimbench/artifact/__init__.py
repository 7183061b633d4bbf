"""Pack runs into one zip file, and rerun such a file on another machine."""
