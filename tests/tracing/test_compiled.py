"""`hatchio run ./app`: planted figures come back, and the program notices nothing."""

import os
import pty
import select
import shutil
import signal
import subprocess
import sys

import pytest

import hatchio

from .test_run_command import FIRST, RUN, execute, records

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("cc"), reason="needs Linux and a C compiler"
)
MIB = 1 << 20
SOURCE = r"""
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void *spin(void *unused) {
    struct timespec used = {0};
    while (used.tv_nsec < 200000000)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return unused;
}

static void tell(int number) { write(1, number == SIGUSR2 ? "." : "x", 1); }

int main(int count, char **words) {
    if (strcmp(words[1], "listen") == 0) {
        signal(SIGINT, tell), signal(SIGUSR1, tell), signal(SIGUSR2, tell);
        for (write(1, "!", 1);;)
            pause();
    }
    int file = open("data", O_WRONLY | O_CREAT, 0600);
    if (strcmp(words[1], "tiny") == 0) {
        for (int i = 0; i < 1000; i++)
            write(file, "abc", 3);
        _exit(0);
    }
    if (strcmp(words[1], "chatty") == 0) {
        for (int i = 0, nowhere = open("/dev/null", O_WRONLY); i < 500000; i++)
            write(nowhere, "abc", 3);
        _exit(0);
    }
    char *memory = memset(malloc(100 << 20), 1, 100 << 20);
    pthread_t other;
    pthread_create(&other, NULL, spin, NULL);
    spin(NULL);
    pthread_join(other, NULL);
    write(file, memory, 64 << 20);
    _exit(0);
}
"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    path = tmp_path_factory.mktemp("compiled") / "app"
    words = ["cc", "-w", "-pthread", "-x", "c", "-", "-o", path]
    subprocess.run(words, input=SOURCE, text=True, check=True)
    return str(path)


def script(folder, text):
    (folder / "job").write_text(text)
    (folder / "job").chmod(0o700)
    return "./job"


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_planted_memory_cpu_and_bytes(tmp_path, app, is_wrapped):
    words = [script(tmp_path, f"#!/bin/sh\n{app} work\nexit\n")] if is_wrapped else [app, "work"]
    assert execute(tmp_path, *RUN, *words) == (0, "", "")
    run = hatchio.read_run(tmp_path / "out")
    samples = run.stacks.to_pandas()
    assert samples["bytes_written"].sum() == 64 * MIB
    assert 100 <= run.to_pandas()["peak"][0] < 120  # a preloaded sanitizer adds 5 MiB to each
    threads = samples[samples["function"] == "app"].groupby("thread", observed=True)["cpu"].sum()
    assert len(threads) == 2 and threads.min() > 0.15 and samples["cpu"].sum() > 0.38
    assert "64 MiB in 1 call" in str(run) and "your functions" not in str(run)
    assert "--no-regions" not in str(run) and not run.findings()
    assert run.plot()[0].get_ylabel() == "cores in use"


def test_many_tiny_writes_are_a_finding(tmp_path, app):
    execute(tmp_path, *RUN, app, "chatty")
    [finding] = hatchio.read_run(tmp_path / "out").findings()
    assert finding.kind == "small requests"
    assert finding.figures["requests"] == pytest.approx(500_000, rel=0.1)


def test_commands_too_short_to_sample_still_count(tmp_path, app):
    execute(tmp_path, *RUN, "sh", "-c", f"for i in 1 2 3 4 5; do {app} tiny; done")
    assert "14.6 KiB in 5,000 calls" in str(hatchio.read_run(tmp_path / "out"))


@pytest.mark.parametrize("code", ["exit 7", "kill -TERM $$", "kill -KILL $$", "kill -PIPE $$"])
def test_it_ends_as_it_does_alone(tmp_path, code):
    words = ["sh", "-c", f"cat; echo said >&2; {code}"]
    alone = execute(tmp_path, *words, input="given")
    assert execute(tmp_path, *RUN, *words, input="given") == alone
    assert [each["status"] for each in records(tmp_path / FIRST)] == [alone[0]]


@pytest.mark.parametrize(
    "words", [["env"], ["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]]
)
def test_it_inherits_what_it_does_alone(tmp_path, words):
    def prepare():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        for number in (signal.SIGHUP, signal.SIGCHLD):
            signal.signal(number, signal.SIG_IGN)

    given = {
        name: value for name, value in os.environ.items() if not name.startswith(("LC", "LANG"))
    }
    with open(os.devnull) as passed:
        options = {"env": given, "preexec_fn": prepare, "pass_fds": [passed.fileno()]}
        assert execute(tmp_path, *RUN, *words, **options) == execute(tmp_path, *words, **options)


def test_each_signal_reaches_it_once_and_it_dies_with_hatchio(tmp_path, app):
    keyboard, terminal = pty.openpty()
    options = {"stdout": subprocess.PIPE, "bufsize": 0, "start_new_session": True}
    options["preexec_fn"] = lambda: os.close(os.open(os.ttyname(terminal), os.O_RDWR))
    with subprocess.Popen([*RUN, app, "listen"], cwd=tmp_path, **options) as run:

        def heard():
            assert select.select([run.stdout], [], [], 30)[0]
            return run.stdout.read(1)

        try:
            assert heard() == b"!"
            for send in (
                lambda: os.kill(run.pid, signal.SIGUSR1),
                lambda: os.killpg(run.pid, signal.SIGUSR1),
                lambda: os.write(keyboard, b"\x03"),
                lambda: os.kill(run.pid, signal.SIGINT),
            ):
                send()
                assert heard() == b"x"
                run.send_signal(signal.SIGUSR2)
                assert heard() == b"."
        finally:
            run.kill()
        assert heard() == b""
    os.close(keyboard), os.close(terminal)


def test_it_runs_if_nothing_can_be_recorded(tmp_path):
    (tmp_path / "out").touch()
    status, printed, said = execute(tmp_path, *RUN, "echo", "ran")
    assert (status, printed) == (0, "ran\n") and "could not record the run" in said


def test_cprofile_is_for_python_even_without_a_suffix(tmp_path):
    status, _, said = execute(tmp_path, *RUN, "--cprofile", "true")
    assert status == 2 and "not a Python program" in said
    job = script(tmp_path, "#!/usr/bin/env python3\nprint(1)\n")
    assert execute(tmp_path, *RUN, "--cprofile", job) == (0, "1\n", "")
