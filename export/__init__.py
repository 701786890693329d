"""A fitted model to one ONNX graph, and back."""
