"""What follows a run as it happens: the senders of events, the page and `--learn`."""

from collections.abc import Sequence

from lssl_edge.apps.watching.notices import Notice
from lssl_edge.detection.footage import View
from lssl_edge.gallery import Gallery
from lssl_edge.identity.results import Results


class Listener:
    """Every method is called in the camera loop's thread, so none but `finish` may wait."""

    def start(self, gallery: Gallery, cameras: Sequence[str]) -> None:
        """The run begins."""

    def on_results(self, view: View | None, results: Results) -> None:
        """Take a frame's results or, with None, those of tracks that were ended."""

    def on_notice(self, notice: Notice) -> None:
        """Take an event, after the results that it belongs to."""

    def take_news(self) -> list[Notice]:
        """What the user should hear of the listener itself."""
        return []

    def finish(self) -> None:
        """The run has ended."""
