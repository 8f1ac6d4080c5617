"""Runs the installed commands on this checkout's code."""

import os
import subprocess
import sysconfig

from support import ROOT


def environment(**extra):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    return {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT), **extra}


def command(*words, stdin=b"", env=None, **settings):
    """The finished process, with its output as text."""
    done = subprocess.run(
        [str(word) for word in words],
        input=stdin,
        capture_output=True,
        env=env or environment(),
        timeout=300,
        **settings,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    return done
