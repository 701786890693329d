"""`lssl-edge link`."""

from typing import Annotated

from typer import Argument

from lssl_edge.base.text import counted
from lssl_edge.cli import options as shared
from lssl_edge.cli.output import print_json, progress_bars, remark, report_skipped, say

EXAMPLE = "Example: lssl-edge link model.onnx tracks.csv -o people.csv"

_DATA = "Folders of crops, manifests or feature files, with tracks."


def link(
    model: shared.Model,
    data: Annotated[list[str], Argument(metavar="DATA...", help=_DATA)],
    output: shared.Output,
    labels: shared.Labels = None,
    json: shared.Json = False,
) -> None:
    """Say which of your own tracker's tracks show the same person."""
    from lssl_edge.apps.link import link_dataset
    from lssl_edge.datasets import load_dataset
    from lssl_edge.model.matcher import Matcher

    matcher, dataset = Matcher(model, threads=1), load_dataset(*data, labels=labels)
    remark(dataset.describe())
    with progress_bars() as progress:
        table = link_dataset(matcher, dataset, output, progress=progress, on_skip=report_skipped)
    people = len({row.person for row in table} - {None})
    if json:
        print_json({"output": str(output), "tracks": len(table), "people": people})
    else:
        found = counted(len(table), "track"), counted(people, "person", "people")
        say(f"Wrote {output}: {found[0]} of {found[1]}.")
