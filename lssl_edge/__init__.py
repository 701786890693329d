"""Person re-identification that a site trains by itself and runs as one ONNX file."""
