"""Sizes past which input is refused, each far above real use. docs/limits.md lists them."""

MAX_IMAGE_PIXELS = 120_000_000  # a 108-megapixel phone photo fits
MAX_IMAGE_BYTES = 512 * 2**20  # such a photo, uncompressed, takes 324 MB
MAX_BOXES_PER_FRAME = 2_000  # MOT20's densest crowd has about 250
MAX_FEATURE_DIM = 100_000  # LOMO, the longest descriptor in common use, has 26,960
MAX_MODEL_BYTES = 512 * 2**20  # a ResNet-101 backbone takes 170 MB
MAX_PCA_DIM = 2_048  # the paper uses 75 to 100
