"""The facts that a report states. Their wording is in ../templates/."""
