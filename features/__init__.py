"""Pixels to descriptors, with OpenCV and NumPy."""

from lssl_edge.features.crops import crop_boxes, describe
from lssl_edge.features.descriptor import Descriptor

__all__ = ["Descriptor", "crop_boxes", "describe"]
