"""`lssl-edge extract`."""

from typing import Annotated

from typer import Argument, Option

from lssl_edge.cli import options as shared
from lssl_edge.cli.output import print_json, progress_bars, remark, say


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
        written = extract_features(model, dataset, output, vectors=vectors, progress=progress)
    for row, (path, reason) in written.blank.items():
        remark(f"  skipped {path}, so row {row} is all zeros: {reason}")
    if json:
        skipped = [{"row": row, **entry._asdict()} for row, entry in written.blank.items()]
        shape = {"rows": written.rows, "columns": written.columns}
        print_json({"output": str(output), **shape, "paths": dataset.paths, "skipped": skipped})
    else:
        say(f"Wrote {output}: {written.rows:,} rows of {written.columns:,} numbers.")
