"""The commands `tilec`, `tilec-opt` and `tilec-ptoas`. Only this package prints or exits.

A command spends its first tenths of a second importing modules, so what must already hold then is
set here. A program that merely imports this package is left as it is.
"""

import gc
import os
import signal
import sys

_COMMAND = os.path.basename(sys.argv[0]) if sys.argv else ""


def stop_at_once(*_: object) -> None:
    """Handles Ctrl-C until the command starts its work, while there is nothing to clean up."""
    try:
        os.write(2, f"{_COMMAND}: interrupted\n".encode())
    finally:
        os._exit(1)


if _COMMAND in ("tilec", "tilec-opt", "tilec-ptoas"):
    gc.set_threshold(100_000, 50, 100)  # Modules and IR are large and long-lived: scan them rarely.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, stop_at_once)
