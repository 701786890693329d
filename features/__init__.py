"""Pixels to descriptors, with OpenCV and NumPy."""
