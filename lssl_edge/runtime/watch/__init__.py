"""The camera loop: footage in, and events, files and a summary out."""

from lssl_edge.runtime.watch.loop import watch
from lssl_edge.runtime.watch.notices import Notice
from lssl_edge.runtime.watch.outputs import Outputs
from lssl_edge.runtime.watch.roster import Summary, Visitor

__all__ = ["Notice", "Outputs", "Summary", "Visitor", "watch"]
