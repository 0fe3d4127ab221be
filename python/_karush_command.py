"""Starts the karush command. It is outside the package, which would import scikit-learn."""

import os
import signal
import sys
from pathlib import Path


def main() -> int | str:
    """Replace this process by the command, or say why it was not built."""
    folder = Path(__file__).parent / "karush" / "bin"
    command = folder / ("karush.exe" if sys.platform == "win32" else "karush")
    if not command.exists():
        return (folder / "absent.txt").read_text().strip()
    if sys.platform == "win32":  # There `execv` does not wait for the new program.
        import subprocess

        signal.signal(signal.SIGINT, lambda *_: None)  # The command gets Ctrl-C too.
        return subprocess.call([command, *sys.argv[1:]])
    # Python ignores these, and the command would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(command, sys.argv)
