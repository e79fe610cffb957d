"""The `warpsmith` command, and `python -m warpsmith`."""

import os
import signal
import subprocess
import sys

from ._program import BUNDLED


def main() -> None:
    command = [str(BUNDLED), *sys.argv[1:]]
    if sys.platform == "win32":
        # exec would return to the shell at once there.
        sys.exit(subprocess.call(command))
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(BUNDLED, command)


if __name__ == "__main__":
    main()
