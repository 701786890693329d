"""Errors, shared value types, and the model file's names and metadata."""
