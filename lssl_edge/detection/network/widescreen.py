"""YOLOX's files fix a square input, of which a 16:9 picture leaves almost half as padding.

Its network is all convolutions and takes any size, so only the stated height has to change. That is
done in the file's bytes, since a device does not load the `onnx` package.
"""

_STRIDE = 32  # of its coarsest grid


def widescreen_height(width: int) -> int:
    """The fewest rows that hold a 16:9 picture."""
    return -(-width * 9 // (16 * _STRIDE)) * _STRIDE


def with_height(model: bytes, size: tuple[int, int], height: int) -> bytes | None:
    """An ONNX file that takes fewer rows; None unless exactly one tensor has the input's shape."""
    old, new = (_shape(rows, size[0]) for rows in (size[1], height))
    return model.replace(old, new) if model.count(old) == 1 and len(old) == len(new) else None


def _shape(height: int, width: int) -> bytes:
    """How ONNX encodes the dimensions `3, height, width`. Each number is a protobuf varint."""
    numbers = ([n] if n < 128 else [128 + n % 128, n // 128 % 128] for n in (3, height, width))
    return b"".join(bytes([0x0A, 1 + len(number), 0x08, *number]) for number in numbers)
