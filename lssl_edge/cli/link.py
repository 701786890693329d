"""`lssl-edge link`."""

from typing import Annotated

from typer import Argument

import lssl_edge
from lssl_edge.base.text import counted
from lssl_edge.cli import options as shared
from lssl_edge.cli.output import progress_bars, remark, report, report_skipped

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

    matcher, dataset = (
        lssl_edge.Matcher(model, threads=1),
        lssl_edge.load_dataset(*data, labels=labels),
    )
    remark(dataset.describe())
    with progress_bars() as progress:
        table = link_dataset(matcher, dataset, output, progress=progress, on_skip=report_skipped)
    people = len({row.person for row in table} - {None})
    text = (
        f"Wrote {output}: {counted(len(table), 'track')} of {counted(people, 'person', 'people')}."
    )
    report(json, text, output=str(output), tracks=len(table), people=people)
