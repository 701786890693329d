"""What runs on a device: the matcher, the gallery and the re-identifier."""
