"""Ctrl-C reaches the children of `up` just before its own SIGTERM does, at no fixed distance."""

import signal
import subprocess
import sys

import pytest

PROGRAM = """
import atexit, time, weakref
from signal import *
from config.operations import process

def both_at_once():
    pthread_sigmask(SIG_BLOCK, [SIGINT, SIGTERM])
    raise_signal(SIGINT)
    raise_signal(SIGTERM)
    pthread_sigmask(SIG_UNBLOCK, [SIGINT, SIGTERM])

def second_while_exiting():
    atexit.register(raise_signal, SIGTERM)
    raise_signal(SIGINT)

def inside_a_finalizer():
    thing = set()
    watching = weakref.ref(thing, lambda gone: raise_signal(SIGTERM))
    del thing
    time.sleep(20)
    print("went on")

signal(SIGINT, default_int_handler)  # a shell's background job starts with it ignored
with process.clean_exit():
    if {server}:
        process.exit_when_asked()
    try:
        {timing}()
    finally:
        print("cleaned up", flush=True)
"""


def stopped(timing, *, server):
    program = PROGRAM.format(timing=timing, server=server)
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


@pytest.mark.parametrize("timing", ["both_at_once", "second_while_exiting"])
def test_a_server_asked_twice_cleans_up_and_ends_quietly_with_0(timing):
    result = stopped(timing, server=True)

    assert (result.returncode, result.stdout, result.stderr) == (0, "cleaned up\n", "")


def test_a_second_signal_ends_an_exiting_command_quietly():
    result = stopped("second_while_exiting", server=False)

    assert (result.stdout, result.stderr) == ("cleaned up\n", "")
    assert result.returncode == -signal.SIGTERM


@pytest.mark.parametrize(("server", "code"), [(True, 0), (False, 128 + signal.SIGTERM)])
def test_a_signal_that_lands_in_a_finalizer_still_stops_it(server, code):
    result = stopped("inside_a_finalizer", server=server)

    assert (result.returncode, result.stdout, result.stderr) == (code, "cleaned up\n", "")
