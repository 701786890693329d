"""Sizes past which input is refused, each far above real use. docs/limits.md lists them."""

MAX_IMAGE_PIXELS = 120_000_000  # a 108-megapixel phone photo fits
MAX_IMAGE_BYTES = 512 * 2**20  # such a photo, uncompressed, takes 324 MB
MAX_FRAME_PIXELS = 40_000_000  # 8K video has 33 million
MAX_BOXES_PER_FRAME = 2_000  # MOT20's densest crowd has about 250
MAX_FEATURE_DIM = 100_000  # LOMO, the longest descriptor in common use, has 26,960
MAX_LINE_CHARACTERS = 4_000_000  # a CSV row of that many features, at full precision
MAX_UNPACKED_BYTES = 16 * 2**30  # one array of a .npz or .mat file; a .npy file has no limit
MAX_MODEL_BYTES = 512 * 2**20  # a ResNet-101 backbone takes 170 MB
MAX_EMBEDDER_SIDE = 1_024  # pixels; re-identification networks take up to 384
MAX_PCA_DIM = 2_048  # the paper uses 75 to 100
MAX_NAME_LENGTH = 200  # characters in the name of an enrolled person
MAX_CORNERS = 200  # of a zone or an area
MAX_EMPTY_ROWS = 100_000  # of a report; ten years have 88,000 hours
MAX_WAITING_EVENTS = 1000  # for each receiver; with thumbnails, about 15 MB
MAX_REQUEST_BYTES = 2**20  # sent to the page; a search's crop takes 0.3 MB
