"""Running the command line, and small inputs for it."""

import fcntl
import os
import pty
import signal
import struct
import subprocess
import sys
import termios
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml
from click.testing import CliRunner

from bayplan.cli import main
from tests.builders import obj

ROOT = Path(__file__).parents[2]
SHOP = ROOT / "examples" / "shop"
CLUSTER, CHANGE = ["-c", str(SHOP / "cluster.yaml")], ["-f", str(SHOP / "change.yaml")]
PROGRAM = [sys.executable, "-m", "bayplan"]


def run(*args, stdin=None, **env):
    return CliRunner(env={"COLUMNS": None} | env).invoke(main, list(map(str, args)), stdin, catch_exceptions=False)


def save(path, *objects):
    path.write_text(yaml.safe_dump_all(objects, sort_keys=False))
    return path


def waiver(code="unschedulable", target="deploy/web", reason="A bigger node is on order.", name="known", **fields):
    return obj("bayplan/v1", "Waiver", name, spec={"code": code, "object": target, "reason": reason}, **fields)


def scenario(cluster, *steps, name="story"):
    return obj("bayplan/v1", "Scenario", name, cluster=cluster, steps=list(steps))


class Screen:
    """The far end of a program's terminal."""

    def __init__(self, descriptor, process):
        self.descriptor, self.process, self.seen = descriptor, process, b""

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def read(self, until=None):
        """All that it has shown, once that holds this text or the program has ended."""
        with suppress(OSError):  # how Linux says that the other end is closed
            while (until is None or until.encode() not in self.seen) and (more := os.read(self.descriptor, 65536)):
                self.seen += more
        return self.seen.decode().replace("\r\n", "\n")


@contextmanager
def terminal(command, columns=80, cwd=None, **env):
    near, far = pty.openpty()
    fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "NO_COLOR")}

    def take_terminal():
        os.login_tty(far)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits it ignored
        signal.alarm(60)  # so that a test cannot wait for ever

    process = subprocess.Popen(command, preexec_fn=take_terminal, cwd=cwd, env=inherited | {"TERM": "xterm"} | env)
    os.close(far)
    try:
        yield Screen(near, process)
    finally:
        process.kill()
        process.wait()
        os.close(near)
