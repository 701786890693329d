"""Two `watch` processes on a PostgreSQL that is killed: python -m benchmarks.watch_postgres

Both play PETS09, as two cameras ten minutes apart. The server is killed after each has announced
its first person, and started again once each has met someone new without it. "same identity" is
the share of boxes that end with one identity on both.
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.pets_site import VIDEO, site
from tests.postgres import Server, find_programs
from tests.watching import two_devices_and_an_outage


def main():
    if not (programs := find_programs()):
        sys.exit("needs a PostgreSQL server (Debian: postgresql)")
    with site() as (folder, model), tempfile.TemporaryDirectory() as server_folder:
        os.environ["XDG_STATE_HOME"] = str(folder)
        server = Server(programs, Path(server_folder))
        try:
            server.start()
            server.new_database()
            figures = two_devices_and_an_outage(server, model, VIDEO, folder)
        finally:
            server.stop()
    print(", ".join(f"{name} {value:.3g}" for name, value in figures.items()))
    sys.exit(bool(figures["lost"] or figures["doubled"]))


if __name__ == "__main__":
    main()
