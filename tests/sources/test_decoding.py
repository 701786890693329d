"""What differs between the versions of PyAV."""

from lssl_edge.sources.decoding import Video
from tests.clips import needs_ffmpeg, write_numbered
from tests.rtsp import ffmpeg


@needs_ffmpeg
def test_a_video_whose_title_is_not_utf8_is_read(tmp_path):
    tagged = tmp_path / "tagged.avi"
    ffmpeg(
        "-i", write_numbered(tmp_path / "a.avi"), "-c", "copy", "-metadata", "title=Caf?", tagged
    )
    tagged.write_bytes(tagged.read_bytes().replace(b"Caf?", "Café".encode("latin-1")))
    with Video(tagged) as video:
        assert len(list(video.pictures())) == 20
