"""`lssl-edge extract`."""

from typing import Annotated

from typer import Argument, Option

from lssl_edge.cli import options as shared
from lssl_edge.cli.output import progress_bars, remark, report


def extract(
    model: shared.Model,
    data: Annotated[list[str], Argument(metavar="DATA...", help="Images, folders or manifests.")],
    output: shared.Output,
    vectors: Annotated[
        bool, Option("--vectors", help="Write gallery vectors, for an inner-product index.")
    ] = False,
    json: shared.Json = False,
) -> None:
    """Write each crop's descriptor as a row, in a manifest's order. --json names the rows."""
    from lssl_edge.apps.extract import extract_features
    from lssl_edge.datasets import load_samples

    dataset = load_samples(*data)
    remark(dataset.describe())
    with progress_bars() as progress:
        columns, blank = extract_features(
            model, dataset, output, vectors=vectors, progress=progress
        )
    for row, (path, reason) in blank.items():
        remark(f"  skipped {path}, so row {row} is all zeros: {reason}")
    skipped = [{"row": row, **entry._asdict()} for row, entry in blank.items()]
    shape = {"rows": len(dataset), "columns": columns}
    text = f"Wrote {output}: {len(dataset):,} rows of {columns:,} numbers."
    report(json, text, output=str(output), **shape, paths=dataset.paths, skipped=skipped)
