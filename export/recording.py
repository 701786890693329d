"""Write the graphs that `features.stripes.recorded` runs: python -m lssl_edge.export.recording"""

from lssl_edge.export.builder import Builder, Value, tensor_type
from lssl_edge.features.stripes.presets import DEFAULT, FAST, WIDE
from lssl_edge.features.stripes.recorded import recording_path
from lssl_edge.features.stripes.stripes import GraphDescriptor


def record(descriptor: GraphDescriptor) -> bytes:
    """The graph from `planes` `[N,3,height,width]` to `features` `[N,D]`."""
    b = Builder()
    b.rename(descriptor.measure(b, Value(b, "planes")), "features")
    inputs = [tensor_type("planes", ["N", 3, descriptor.height, descriptor.width])]
    return bytes(
        b.model(inputs, [tensor_type("features", ["N", descriptor.dim])]).SerializeToString()
    )


if __name__ == "__main__":
    for outdated in recording_path(DEFAULT).parent.glob("*.onnx"):
        outdated.unlink()
    for each in (DEFAULT, FAST, WIDE[DEFAULT], WIDE[FAST]):
        recording_path(each).write_bytes(record(each))
