"""Operating system services: files, directories and resource limits."""
