"""PyAV, imported after OpenCV: in the other order, `cv2.imshow` hangs on Linux."""

from typing import Any

import cv2  # noqa: F401

# isort: split
import av

__all__ = ["ANY_TAGS", "av"]

# Before version 19, which needs Python 3.12, `av.open` refuses a file whose tags are not UTF-8
# unless it is given this. Version 19 reads any tag, and refuses the argument.
ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
)
