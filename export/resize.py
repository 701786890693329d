"""Resizing inside the graph, as two matrix products whose weights come from the input's shape.

Places along an axis are integers, in units of 1/new of an old pixel. As floats, a runtime could
round them to 16 bits, and the picture would come out jumbled.
"""

import math
from typing import Any

import numpy as np

from lssl_edge.export.builder import Builder, Value
from lssl_edge.model.metadata import SCALINGS

SCOPE = "resize"
_GROUPS = 8  # of new rows. Each needs only its own old rows, which saves most of the arithmetic.


def resized_planes(b: Builder, rgb: Value, height: int, width: int, *, smooth: bool) -> Value:
    """uint8 `[N,H,W,3]` to float32 `[N,3,height,width]`.

    It averages areas, as `features.resize` does; or with `smooth` it is bilinear with
    anti-aliasing, which is what networks are trained on.
    """
    with b.scope(SCOPE):
        shape = b.op("Shape", rgb)
        old_height, old_width = (b.op("Gather", shape, _int(axis)) for axis in (1, 2))
        rows = b.reshape(rgb, 0, -1)
        if smooth:
            down, across = _tents(b, old_height, height), _tents(b, old_width, width)
        else:
            rows, down = _grouped_rows(b, rows, old_height, height)
            starts = b.op("Range", _int(0), old_width * _int(width), _int(width))
            across = _overlaps(b, starts, old_width, np.arange(width + 1)[:, None], width)
        planes = b.transpose(b.reshape(down @ b.floats(rows), -1, 3), 0, 2, 1)
        resized: Value = b.reshape(planes, 3, height, -1) @ b.transpose(across, 1, 0)
        return resized


def fixed_planes(
    b: Builder,
    images: Value,
    old: tuple[int, int],
    new: tuple[int, int],
    scaling: str,
    *,
    smooth: bool,
) -> Value:
    """An embedder's `[N,3,*old]` input as `[N,3,*new]` from 0 to 255, by constant weights."""
    mean, deviation = np.reshape(SCALINGS[scaling], (2, 1, 3, 1, 1))
    with b.scope(SCOPE):
        factor = float(deviation.max())
        if mean.any():  # first, since OpenVINO fails to merge it into a matrix product before it
            images, factor = images * deviation + mean, 1.0
        if not smooth and old != new and old[0] % new[0] == old[1] % new[1] == 0:
            block = old[0] // new[0], old[1] // new[1]
            images, old = b.op("AveragePool", images, kernel_shape=block, strides=block), new
        if old[1] != new[1]:
            images = images @ _fixed_shares(old[1], new[1], smooth).T
        if old[0] != new[0]:
            images = _fixed_shares(old[0], new[0], smooth) @ images
        # A tracker may pad a crop with values that no pixel has.
        return b.clip(images if factor == 1 else images * factor, 0, 255)


def _fixed_shares(old: int, new: int, smooth: bool) -> Any:
    """`[new,old]`: what `_tents` or `_overlaps` gives."""
    apart = np.abs((np.arange(old) + 0.5) * new - (np.arange(new)[:, None] + 0.5) * old)
    reach, longest = (max(old, new), None) if smooth else ((old + new) / 2, min(old, new))
    shares = (reach - apart).clip(0, longest)
    return shares / shares.sum(axis=1, keepdims=True)


def _grouped_rows(b: Builder, rows: Value, old: Value, new: int) -> tuple[Value, Value]:
    """`[N,groups,K,3W]`: the old rows under each group; and `[groups,new/groups,K]` overlaps."""
    groups = math.gcd(new, _GROUPS)
    group, each = np.arange(groups)[:, None], new // groups
    steps = b.op("Range", _int(0), old + _int(groups - 1), _int(groups))
    wanted = (_int(group) * old + steps) / _int(groups)
    taken = b.op("Gather", rows, b.op("Mod", wanted, old), axis=1)  # past the end, none overlaps
    starts = b.op("Unsqueeze", wanted, [1]) * _int(new)
    return taken, _overlaps(b, starts, old, (group * each + np.arange(each + 1))[..., None], new)


def _overlaps(b: Builder, starts: Value, old: Value, edges: Any, new: int) -> Value:
    """`[…,M,K]`: the share of each new pixel that each old one covers.

    `starts` `[…,1,K]` are the old pixels' places, and `edges` `[…,M+1,1]` number the new ones'.
    """
    count = edges.shape[-2]
    before_edge = b.clip(b.floats(_int(edges) * old - starts), 0, new)
    return b.op("Div", np.diff(np.eye(count), axis=0) @ before_edge, b.floats(old))


def _tents(b: Builder, old: Value, new: int) -> Value:
    """`[new,old]`: triangles that reach each neighbour's middle on the coarser side."""
    old_middles = b.op("Range", _int(new), old * _int(2 * new), _int(2 * new))
    twice_apart = b.floats(old_middles - _int(2 * np.arange(new)[:, None] + 1) * old)
    tents = b.relu(2 - b.abs(twice_apart) / b.floats(b.op("Max", old, _int(new))))
    shares: Value = tents / b.op("ReduceSum", tents, [1])
    return shares


def _int(values: Any) -> Any:
    return np.asarray(values, np.int64)
