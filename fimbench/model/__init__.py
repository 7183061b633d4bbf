"""Plain data types that all layers share. This package imports only the standard library."""
