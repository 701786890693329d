"""Joins data, video, features, learning and export."""
