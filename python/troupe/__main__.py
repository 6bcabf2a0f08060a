"""The `troupe` command."""

import os
import signal
import sys

from ._native import PREFIX


def main() -> None:
    os.environ.setdefault("TROUPE_PYTHON", sys.executable)
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores them, which would be inherited
        signal.signal(number, signal.SIG_DFL)
    os.execv(PREFIX / "bin/troupe", ["troupe", *sys.argv[1:]])


if __name__ == "__main__":
    main()
