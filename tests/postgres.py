"""A real PostgreSQL on loopback, which tests may kill, freeze and restart."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.receivers import free_port, wait_until

PGBOUNCER = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
PASSWORD = "s3cr@t/#?w0rd"


def find_programs():
    on_path = shutil.which("initdb")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = on_path or (debian[-1] if debian else None)
    return found and Path(found).resolve().parent


class Server:
    """`url` names its one database."""

    def __init__(self, programs, folder):
        self._programs, self._folder = programs, folder
        self._process = None
        self.data = folder / "data"
        self.port = free_port()
        self.url = f"postgresql://lssl:{quote(PASSWORD, safe='')}@127.0.0.1:{self.port}/postgres"
        (folder / "password").write_text(PASSWORD)
        # PostgreSQL refuses to run as root.
        self.as_user = {"user": "nobody", "cwd": folder} if os.geteuid() == 0 else {}
        if self.as_user:
            shutil.chown(folder, "nobody")
            shutil.chown(folder / "password", "nobody")
        options = ["-U", "lssl", "-A", "md5", "--pwfile", folder / "password", "-E", "UTF8", "-N"]
        command = [programs / "initdb", "-D", self.data, "--locale=C", *options]
        subprocess.run(command, check=True, capture_output=True, **self.as_user)

    def start(self):
        """Start the server, unless it runs, and wait until it answers."""
        import psycopg

        deadline = time.monotonic() + 60
        while True:
            # After a kill it refuses to start until its old processes have gone.
            if self._process is None or self._process.poll() is not None:
                self._launch()
            try:
                psycopg.connect(self.url, connect_timeout=5).close()
                return
            except psycopg.OperationalError:
                assert time.monotonic() < deadline, (self._folder / "log").read_text()
                time.sleep(0.05)

    def kill(self):
        """SIGKILL to the server and all its processes."""
        if self._process is not None:
            self._signal(signal.SIGKILL)
            self._process.wait()
            self._process = None

    def freeze(self):
        """Connections stay open, but nothing answers until `thaw`."""
        self._signal(signal.SIGSTOP)

    def thaw(self):
        self._signal(signal.SIGCONT)

    def new_database(self):
        """Empty the database, which is much quicker than making another."""
        self.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE backend_type = 'client backend' AND pid != pg_backend_pid()"
        )
        self.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def table_bytes(self):
        """The files of the database, as they are on the disk."""
        self.execute("CHECKPOINT")
        [(number,)] = self.execute("SELECT oid FROM pg_database WHERE datname = 'postgres'")
        return b"".join(path.read_bytes() for path in (self.data / "base" / str(number)).iterdir())

    def stop(self):
        if self._process is not None:
            self.thaw()
            self._process.send_signal(signal.SIGQUIT)  # it frees its shared memory
            self._process.wait()

    def _launch(self):
        settings = [
            "listen_addresses=127.0.0.1",
            "unix_socket_directories=",
            "fsync=off",  # the machine stays up, so a killed server still loses nothing
            "shared_buffers=16MB",
            "dynamic_shared_memory_type=mmap",
        ]
        command = [self._programs / "postgres", "-D", self.data, "-p", str(self.port)]
        command += [f"--{setting}" for setting in settings]
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self.as_user)

    def _signal(self, number):
        pid = self._process.pid
        os.kill(pid, signal.SIGSTOP)  # so that it starts no process while they are listed
        listed = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True)
        for process in [*map(int, listed.stdout.split()), pid]:
            with suppress(ProcessLookupError):
                os.kill(process, number)


@pytest.fixture(scope="session")
def postgres_server():
    pytest.importorskip("psycopg", reason="needs the postgres extra")
    programs = find_programs()
    if not programs:
        pytest.skip("needs a PostgreSQL server (Debian: postgresql)")
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folder is closed to other users
        server = Server(programs, Path(folder))
        yield server
        server.stop()


@pytest.fixture
def pgbouncer(postgres):
    """The URL of a PgBouncer that lends its one connection to each transaction in turn."""
    import psycopg

    if not PGBOUNCER:
        pytest.skip("needs PgBouncer (Debian: pgbouncer)")
    port, folder = free_port(), postgres.data.parent
    (folder / "users").write_text(f'"lssl" "{PASSWORD}"\n')
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\npostgres = host=127.0.0.1 port={postgres.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_file = {folder / 'users'}\npool_mode = transaction\ndefault_pool_size = 1\n"
    )
    url = postgres.url.replace(f":{postgres.port}/", f":{port}/")

    def answers():
        with suppress(psycopg.OperationalError), psycopg.connect(url):
            return True

    command = [PGBOUNCER, "--quiet", folder / "pgbouncer.ini"]
    with subprocess.Popen(command, **postgres.as_user) as process:
        try:
            wait_until(answers)
            yield url
        finally:
            process.kill()


@pytest.fixture
def postgres(postgres_server, tmp_path, monkeypatch):
    """The running server, with an empty database at `.url`. Spool files go under `tmp_path`."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    postgres_server.start()
    postgres_server.new_database()
    return postgres_server
