"""YAML to a frozen, validated experiment."""
