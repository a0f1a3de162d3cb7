"""`hatchio run`: the program notices nothing, and the files open in their own tools."""

import json
import os
import pstats
import re
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

import hatchio
from hatchio.tracing import layout

from ..support import quietly

RUN = [sys.executable, "-m", "hatchio", "run", "-o", "out"]
FIRST = "out/hatchio-run-1"
WORK = """
import os, sys, time
from hatchio import tracing

@tracing.region
def work(value=None):
    return value
"""


@pytest.fixture(autouse=True)
def _usual_path(monkeypatch):
    """The programs import from their own folders, also in the run under the sanitizers."""
    monkeypatch.delenv("PYTHONSAFEPATH", raising=False)


def write(folder, code, name="app.py"):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(textwrap.dedent(code))


def execute(folder, *words, **options):
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=60, **options)
    return done.returncode, done.stdout, done.stderr


def record(folder, code, *flags, launcher=(), **options):
    write(folder, WORK + textwrap.dedent(code))
    return execute(folder, *launcher, *RUN, *flags, "app.py", **options)


def records(folder):
    return [json.loads(Path(path).read_text()) for path in layout.processes(str(folder))]


def calls(path):
    return {name: entry[1] for (_, _, name), entry in pstats.Stats(str(path)).stats.items()}


def samples(path):
    lines = [line.split() for line in path.read_text().splitlines()[1:]]
    return [(float(mib), float(when)) for _, mib, when in lines]


def stacks(folder, process):
    return hatchio.read_stacks(folder / process["files"]["stacks"])


def callers(profile, function):
    """The names on the way from a root to the one node of this function."""
    graph = profile.to_graphframe(threads="*").graph
    [node] = [each for each in graph.traverse() if each.frame["name"] == function]
    names = []
    while node.parents:
        [node] = node.parents
        names.insert(0, node.frame["name"])
    return names


def region_names(folder):
    return quietly(hatchio.read_regions, str(folder / "*.regions")).to_pandas().name.tolist()


SELF_PORTRAIT = """
    import os, signal, sys, __main__
    print(sys.argv, sys.path, __name__, globals().get("__file__"))
    print(__package__, __spec__ and __spec__.name)
    print(sorted(set(globals())), vars(__main__) is globals(), input())
    print(signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGINT), sorted(os.environ))
    print({"numpy", "pandas", "matplotlib"} & set(sys.modules), file=sys.stderr)
    size: int = 1
    print(__import__("typing").get_type_hints(__main__))
    sys.exit(7)
"""
TARGETS = [["pack/app.py"], ["-m", "pack.app"], ["pack"], ["-c", textwrap.dedent(SELF_PORTRAIT)]]


@pytest.mark.parametrize("target", TARGETS, ids=lambda words: words[0])
def test_the_program_sees_what_python_shows_it(tmp_path, target):
    write(tmp_path, SELF_PORTRAIT, "pack/app.py")
    write(tmp_path, SELF_PORTRAIT, "pack/__main__.py")
    words = [*target, "--n", "-o", "x y", "--", "--help", "-m"]
    expected = execute(tmp_path, sys.executable, *words, input="typed")
    assert expected[0] == 7 and expected[2] == "set()\n"
    assert execute(tmp_path, *RUN, *words, input="typed") == expected
    assert records(tmp_path / FIRST)[0]["status"] == 7


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("1 / 0", 1),
        ("sys.exit('text')", 1),
        ("os._exit(3)", 3),
        ("os.kill(os.getpid(), 2); time.sleep(9)", -2),
        ("os.kill(os.getpid(), 15); os.write(1, b'next')", -15),
        ("os.execvp('true', ['true'])", None),
    ],
)
def test_each_ending_leaves_the_recordings(tmp_path, ending, status):
    outcome = record(tmp_path, f"work()\nwork()\n{ending}", "--cprofile")
    assert outcome == execute(tmp_path, sys.executable, "app.py") and outcome[0] == (status or 0)
    [process] = records(tmp_path / FIRST)
    assert process["status"] == status and process["ended"] > process["began"]
    counts = calls(tmp_path / FIRST / "rank0.pstats")
    assert counts["work"] == 2 and not [name for name in counts if "_end" in name or "lsp" in name]
    assert region_names(tmp_path / FIRST) == ["work"] * 2 and samples(
        tmp_path / FIRST / "rank0.dat"
    )
    assert {each.name for each in (tmp_path / FIRST).iterdir()} == {
        *process["files"].values(),
        "rank0.json",
        "hatchio-run.json",
    }


NAP = "import time\ndef nap(): time.sleep(0.1)\nnap()"


@pytest.mark.parametrize("target", [["app.py"], ["-m", "app"], ["-c", NAP]], ids=lambda w: w[0])
def test_stacks_begin_in_the_program(tmp_path, target):
    write(tmp_path, NAP)
    assert execute(tmp_path, *RUN, *target) == (0, "", "")
    [process] = records(tmp_path / FIRST)
    assert callers(stacks(tmp_path / FIRST, process), "nap") == ["<module>"]
    assert "nap (" in repr(stacks(tmp_path / FIRST, process)).partition("your functions")[2]
    assert "profile" not in process["files"] and "profiling" not in process


def test_work_after_the_script_and_after_a_failed_exec_is_recorded(tmp_path):
    code = """
        import atexit, threading
        def after_exec(): work(time.sleep(0.1))
        def at_exit(): work(time.sleep(0.1))
        def outliving():
            threading.main_thread().join()
            work(time.sleep(0.1))
        os.chmod(__file__, 0o700)
        try:
            os.execv(__file__, ["no format that the kernel knows"])
        except OSError:
            after_exec()
        atexit.register(at_exit)
        threading.Thread(target=outliving).start()
    """
    assert record(tmp_path, code) == (0, "", "")
    [process] = records(tmp_path / FIRST)
    functions = set(stacks(tmp_path / FIRST, process).to_pandas()["function"])
    assert {"after_exec", "at_exit", "outliving"} <= functions
    assert region_names(tmp_path / FIRST) == ["work"] * 3 and process["status"] == 0


def test_a_syntax_error_reads_as_pythons(tmp_path):
    assert record(tmp_path, "def (") == execute(tmp_path, sys.executable, "app.py")


def test_the_profile_holds_the_program_alone(tmp_path):
    write(tmp_path, "def f():\n    pass\nf()")
    execute(tmp_path, *RUN, "--cprofile", "app.py")
    assert calls(tmp_path / FIRST / "rank0.pstats") == {"<module>": 1, "f": 1}


def test_the_program_imports_its_own_modules(tmp_path):
    write(tmp_path, "WHOSE = 'mine'", "code/profile.py")
    write(tmp_path, "import profile, json; print(profile.WHOSE, json.dumps(1))", "code/app.py")
    assert execute(tmp_path, *RUN, "code/app.py") == (0, "mine 1\n", "")


def test_the_programs_own_cprofile_takes_over(tmp_path):
    code = """
        import cProfile
        work()
        with cProfile.Profile() as its:
            work(), work()
        its.dump_stats("its.pstats")
    """
    status, _, said = record(tmp_path, code, "--cprofile")
    assert status == 0 and "a cProfile of its own" in said
    assert calls(tmp_path / "its.pstats")["work"] == 2
    assert calls(tmp_path / FIRST / "rank0.pstats")["work"] == 1


def test_cprofile_adds_up_code_of_one_name_and_survives_the_program(tmp_path):
    code = """
        codes = [compile("def twin(): pass", "twins.py", "exec") for _ in range(5)]
        for code in codes:
            exec(code)
            twin()
        sys.setprofile(sys.getprofile())
        work()
        try:
            os.execv(sys.executable, [])
        except ValueError:
            work()
    """
    assert record(tmp_path, code, "--cprofile") == (0, "", "")
    counts = calls(tmp_path / FIRST / "rank0.pstats")
    assert (counts["twin"], counts["work"]) == (5, 2)
    assert records(tmp_path / FIRST)[0]["profiling"] > 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_program_at_once(tmp_path, number):
    code = f"""
        import glob
        work()
        while os.path.getsize(glob.glob("out/*/*.regions")[0]) < 200:
            time.sleep(0.02)
        os.kill(os.getpid(), {number})
        os.write(1, b"next")
    """
    assert record(tmp_path, code) == (-number, "", "")
    assert region_names(tmp_path / FIRST) == ["work"] and samples(tmp_path / FIRST / "rank0.dat")


def test_terminate_ends_a_worker_that_holds_the_gil(tmp_path):
    code = """
        import ctypes, multiprocessing
        ready, tell = os.pipe()
        def hold():
            libc = ctypes.PyDLL(None)
            work()
            libc.write(tell, b"x", 1)
            libc.sleep(20)  # which a handler that returns would cut short
            libc.write(1, b"next", 4)
        worker = multiprocessing.get_context("fork").Process(target=hold)
        worker.start()
        os.read(ready, 1)
        worker.terminate()
        worker.join()
        print(worker.exitcode)
    """
    assert record(tmp_path, code) == (0, "-15\n", "")
    assert region_names(tmp_path / FIRST) == ["work"]


def test_the_programs_files_in_the_folder_are_its_own(tmp_path):
    code = """
        for name in ("rank0.json", "rank0.dat"):
            with open(f"out/{name}", "w") as file:
                file.write("mine")
    """
    assert record(tmp_path, code, umask=0) == (0, "", "")
    assert [each.read_text() for each in (tmp_path / "out").glob("rank0.*")] == ["mine"] * 2
    assert (tmp_path / FIRST).stat().st_mode & 0o777 == 0o700


def test_a_child_ends_with_the_thread_that_forked_it(tmp_path):
    code = """
        import threading, warnings
        warnings.simplefilter("ignore")  # of the program's own thread
        def fork():
            if pid := os.fork():
                print(os.waitpid(pid, 0)[1])
            else:
                work()
        thread = threading.Thread(target=fork)
        thread.start()
        thread.join()
    """
    assert record(tmp_path, code) == (0, "0\n", "")
    assert region_names(tmp_path / FIRST) == ["work"] and records(tmp_path / FIRST)[1]["ended"]


def test_python_sees_no_other_thread_at_a_fork(tmp_path):
    code = """
        import warnings
        warnings.simplefilter("always")
        for _ in range(40):
            os.waitpid(os.fork() or os._exit(0), 0)
    """
    assert record(tmp_path, code) == (0, "", "")


def test_exec_can_be_a_workers_target(tmp_path):
    code = """
        import multiprocessing
        if __name__ == "__main__":
            spawn = multiprocessing.get_context("spawn")
            spawn.Process(target=os.execv, args=("/bin/echo", ["echo", "said"])).start()
    """
    assert record(tmp_path, code) == (0, "said\n", "")


def test_the_peak_has_a_spike_between_samples_after_all_files_were_closed(tmp_path):
    code = """
        time.sleep(0.05)
        os.closerange(3, 1024)
        len(b"x" * (40 << 20))
    """
    assert record(tmp_path, code, "--interval", "100", "--no-regions") == (0, "", "")
    taken = [mib for mib, _ in samples(tmp_path / FIRST / "rank0.dat")]
    assert 38 < max(taken) - taken[0] < 50


def test_the_programs_own_handler_takes_sigterm(tmp_path):
    code = """
        import signal
        signal.signal(15, lambda *_: sys.exit(work(5)))
        os.kill(os.getpid(), 15)
        time.sleep(9)
    """
    assert record(tmp_path, code)[0] == 5 and region_names(tmp_path / FIRST) == ["work"]


def test_sampling_and_sigterm_while_the_gil_is_held(tmp_path):
    code = """
        import ctypes
        held = b"x" * (64 << 20)
        print(time.time(), flush=True)
        ctypes.PyDLL(None).sleep(20)
    """
    write(tmp_path, WORK + textwrap.dedent(code))
    with subprocess.Popen([*RUN, "app.py"], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        since = float(process.stdout.readline())
        time.sleep(0.3)
        process.terminate()
        assert process.wait(15) == -signal.SIGTERM
    taken = samples(tmp_path / FIRST / "rank0.dat")
    meanwhile = [mib for mib, when in taken if when > since]
    assert len(meanwhile) > 5 and 63 < min(meanwhile) - taken[0][0] < 80


def test_each_recording_can_be_left_out(tmp_path):
    options = {"stacks": "--no-profile", "memory": "--no-memory", "regions": "--no-regions"}
    for number, (name, option) in enumerate(options.items(), 1):
        assert record(tmp_path, "work()", option) == (0, "", "")
        folder = tmp_path / f"out/hatchio-run-{number}"
        manifest = json.loads((folder / "hatchio-run.json").read_text())
        assert {*manifest["recordings"]} == {*options} - {name}
        [process] = records(folder)
        assert {*process["files"]} == {"stacks", *manifest["recordings"]}
        assert len(os.listdir(folder)) == 2 + len(process["files"])


def test_a_failure_to_record_never_ends_the_program(tmp_path):
    status, printed, said = record(tmp_path, "print(work(1))", "-o", "/dev/null/out")
    assert (status, printed) == (0, "1\n") and "could not record the run" in said
    status, printed, said = record(tmp_path, "print(work(1))", "--darshan", "app.py")
    assert (status, printed) == (0, "1\n") and "could not record the I/O" in said
    code = "import shutil; shutil.rmtree('out'); os.closerange(3, 99); print(work(1))"
    status, printed, said = record(tmp_path, code)
    assert (status, printed) == (0, "1\n") and "could not record the process" in said


def test_a_missing_script_claims_no_folder(tmp_path):
    status, _, said = execute(tmp_path, *RUN, "python", "app.py")
    assert status == 2 and "without python" in said and not os.listdir(tmp_path)


@pytest.mark.parametrize("flags", [[], ["--cprofile"]], ids=str)
def test_children_leave_recordings_of_their_own(tmp_path, flags):
    code = """
        import multiprocessing, subprocess, warnings
        def nap(): time.sleep(0.1)
        if __name__ == "__main__":
            warnings.simplefilter("always")  # Python would warn of a fork beside our threads
            subprocess.run("true", preexec_fn=os.setsid)
            tracing.start("elsewhere")
            for method in ("fork", "spawn", "forkserver"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    pool.map(work, range(10))
                    pool.apply(nap)
                tracing.stop()
    """
    status, printed, said = record(tmp_path, code, *flags)
    assert (status, printed, said.count("\n")) == (0, "", 1) and "not to elsewhere" in said
    main, *children = records(tmp_path / FIRST)
    assert [child["parent"] for child in children] == [main["pid"]] * 3
    for child in children:
        assert callers(stacks(tmp_path / FIRST, child), "nap") == ["BaseProcess.run", "worker"]
        assert all((tmp_path / FIRST / name).exists() for name in child["files"].values())
    if flags:
        profiles = [tmp_path / FIRST / each["files"]["profile"] for each in (main, *children)]
        assert [calls(path).get("work") for path in profiles] == [None, 10, 10, 10]
    assert region_names(tmp_path / FIRST) == ["work"] * 30


@pytest.mark.parametrize("flags", [[], ["--cprofile"]], ids=str)
def test_joblibs_tasks_keep_their_file_and_source(tmp_path, flags):
    """cloudpickle sends them to the workers without their file's name."""
    code = """\
        import time, joblib
        def main():
            def task():
                time.sleep(0.1)
            joblib.Parallel(2)(joblib.delayed(task)() for _ in range(4))
        main()
    """
    write(tmp_path, code)
    assert execute(tmp_path, *RUN, *flags, "app.py")[0] == 0
    run = hatchio.read_run(tmp_path / "out")
    functions = run.profile.to_pandas()
    assert set(functions.file[functions.name == "task"]) == {str(tmp_path / "app.py")}
    assert "time.sleep(0.1)" in run.stacks.totals("line").text.tolist()


def test_the_summary_has_the_commands_but_not_the_workers_or_what_a_fork_inherits(tmp_path):
    heavy = "import time; held = b'x' * (150 << 20)\nwhile time.process_time() < 0.4: pass"
    code = f"import subprocess; subprocess.run([sys.executable, '-c', {heavy!r}])"
    record(tmp_path, code)
    found = re.search(
        r"commands\W+peak (\d+) MiB, ([\d.]+) (m?s)", repr(hatchio.read_run(tmp_path / FIRST))
    )
    assert 150 < int(found[1]) < 200 and float(found[2]) >= {"s": 0.4, "ms": 400}[found[3]]
    forks = f"os.wait() if os.fork() else (exec({heavy!r}), os._exit(0))"
    record(tmp_path, f"held = b'x' * (50 << 20); os.system('true'); {forks}")
    assert not re.search(r"(?m)^\W*commands", repr(hatchio.read_run(tmp_path / "out", run=1)))


# Like Darshan, it starts by a variable, and writes its log where another says as it ends.
MOCK_DARSHAN = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
void *__darshan_core;
void darshan_core_initialize(int argc, char **argv) { __darshan_core = &__darshan_core; }
void darshan_core_shutdown(int writes) {
    FILE *log = __darshan_core ? fopen(getenv("DARSHAN_LOGFILE"), "a") : NULL;
    if (log) fprintf(log, "%d", getpid()), fclose(log);
    __darshan_core = NULL;
}
__attribute__((constructor)) static void begin(void) {
    if (getenv("DARSHAN_ENABLE_NONMPI")) darshan_core_initialize(0, NULL);
}
__attribute__((destructor)) static void end(void) {
    if (getenv("DARSHAN_ENABLE_NONMPI")) darshan_core_shutdown(1);
}
int files_of_descriptor[1024];
int (*__real_close)(int), (*__real_dup2)(int, int), (*__real_fclose)(FILE *);
#define REAL(name) (__real_##name ?: (__real_##name = dlsym(RTLD_NEXT, #name)))
char *darshan_posix_lookup_record_name(int fd) {
    return fd >= 0 && fd < 1024 && files_of_descriptor[fd] ? "file" : NULL;
}
int close(int fd) {
    int result = REAL(close)(fd);
    if (darshan_posix_lookup_record_name(fd)) files_of_descriptor[fd]--;
    return result;
}
int dup2(int from, int to) {
    int result = REAL(dup2)(from, to);
    if (darshan_posix_lookup_record_name(from)) files_of_descriptor[to]++;
    return result;
}
int fclose(FILE *stream) { return REAL(fclose)(stream); }
const char *built_with_mpi = "PMPI_Init";
"""


@pytest.fixture(scope="module")
def darshan(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        pytest.skip("this needs Linux and a C compiler")
    path = tmp_path_factory.mktemp("mock") / "libdarshan.so"
    line = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", path]
    subprocess.run(line, input=MOCK_DARSHAN.encode(), check=True)
    return str(path)


def test_without_mpi_each_process_has_a_log_and_no_command_has_darshan(tmp_path, darshan):
    code = """
        import multiprocessing
        def preloads(_):
            return work(os.popen("echo $LD_PRELOAD").read())
        if __name__ == "__main__":
            for method in ("fork", "spawn", "forkserver"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(*pool.map(preloads, [0]), end="")
            print(preloads(0), end="", flush=True)
            os._exit(4)
    """
    status, printed, _ = record(tmp_path, code, "--darshan", darshan)
    others = os.environ.get("LD_PRELOAD", "").replace(" ", ":")
    assert status == 4 and printed == f"{others}\n" * 4
    processes = records(tmp_path / FIRST)
    logs = [(tmp_path / FIRST / each["files"]["io"]).read_text() for each in processes]
    assert logs == [str(each["pid"]) for each in processes] and len(logs) == 4
    assert region_names(tmp_path / FIRST) == ["work"] * 4


def test_darshan_is_set_to_leave_out_imports_but_not_regions(tmp_path, darshan):
    write(tmp_path, "MODMEM 99\n", "mine.conf")
    record(
        tmp_path, "", "--darshan", darshan, env=os.environ | {"DARSHAN_CONFIG_PATH": "mine.conf"}
    )
    lines = [line.split() for line in (tmp_path / FIRST / "darshan.conf").read_text().splitlines()]
    assert lines[-1] == ["MODMEM", "99"]
    excluded = re.compile("|".join(words[1] for words in lines if words[0] == "NAME_EXCLUDE"))
    files = {name: tmp_path / FIRST / name for name in os.listdir(tmp_path / FIRST)}
    traced = {path.suffix for path in files.values() if not excluded.search(str(path))}
    assert traced == {".regions", ".conf", ".darshan"}
    assert all(excluded.search(module.__file__) for module in (json, pytest, hatchio._recorder))
    assert not excluded.search(str(tmp_path / FIRST / "rank0.h5"))
    assert excluded.search("/dev/null") and excluded.search("/dev/shm/module.py")
    assert not excluded.search("/dev/shm/data") and not excluded.search("/var/tmp/data")


@pytest.mark.parametrize(
    ("line", "variables", "in_file", "in_variable"),
    [
        ("", {}, ["DXT_POSIX,DXT_MPIIO"], "None"),
        ("MOD_DISABLE DXT_POSIX", {}, ["DXT_MPIIO"], "None"),
        ("", {"DARSHAN_MOD_DISABLE": "STDIO"}, ["DXT_POSIX,DXT_MPIIO"], "DXT_POSIX,DXT_MPIIO"),
        ("", {"DARSHAN_MOD_DISABLE": "DXT_MPIIO,DXT_POSIX"}, [], "None"),
    ],
)
def test_dxt_is_on_unless_it_is_disabled(tmp_path, darshan, line, variables, in_file, in_variable):
    write(tmp_path, line, "mine.conf")
    env = os.environ | variables | {"DARSHAN_CONFIG_PATH": "mine.conf"}
    code = "print(os.environ.get('DARSHAN_MOD_ENABLE'))"
    assert record(tmp_path, code, "--darshan", darshan, env=env)[1] == f"{in_variable}\n"
    settings = (tmp_path / FIRST / "darshan.conf").read_text()
    assert re.findall("MOD_ENABLE (.*)", settings) == in_file


def test_commands_get_no_darshan_from_the_site_either(tmp_path, darshan):
    site = {"LD_PRELOAD": shutil.copy(darshan, tmp_path), "DARSHAN_ENABLE_NONMPI": "1"}
    env = os.environ | site | {"DARSHAN_LOGFILE": os.devnull}
    code = "os.system('echo $LD_PRELOAD$DARSHAN_ENABLE_NONMPI')"
    assert record(tmp_path, code, "--darshan", darshan, env=env)[:2] == (0, "\n")
    [process] = records(tmp_path / FIRST)
    assert (tmp_path / FIRST / "rank0.darshan").read_text() == str(process["pid"])


def test_joblibs_way_to_start_a_worker_is_given_darshan(tmp_path, darshan):
    (tmp_path / "loky/backend").mkdir(parents=True)
    write(
        tmp_path, "def fork_exec(cmd, keep_fds, env=None): print(env)", "loky/backend/fork_exec.py"
    )
    code = """
        import multiprocessing
        from loky.backend import fork_exec
        if __name__ == "__main__":
            multiprocessing.get_context("spawn").Process(target=int).start()
            fork_exec.fork_exec([], [], env={"THREADS": "1"})
    """
    printed = record(tmp_path, code, "--darshan", darshan)[1]
    assert darshan in printed and "THREADS" in printed


def test_darshan_is_off_in_the_forked_child_of_a_rank(tmp_path, darshan):
    code = """
        import ctypes
        state = ctypes.c_void_p.in_dll(ctypes.CDLL(None), "__darshan_core")
        state.value = 1  # as MPI_Init does
        if os.fork():
            os.wait()
        print(state.value)
    """
    rank = os.environ | {"PMI_RANK": "0", "PMI_SIZE": "2"}
    assert record(tmp_path, code, "--darshan", darshan, env=rank)[1] == "None\n1\n"


def test_darshan_follows_a_descriptor_only_while_it_means_the_file(tmp_path, darshan):
    code = """
        import ctypes, subprocess
        c = ctypes.CDLL(None)
        c.fdopen.restype = ctypes.c_void_p
        files = (ctypes.c_int * 1024).in_dll(c, "files_of_descriptor")
        held, streamed, replaced = (os.open(os.devnull, os.O_WRONLY) for _ in range(3))
        files[held] = files[streamed] = files[replaced] = 1
        subprocess.run("true", stdout=held, pass_fds=[replaced])
        c.fclose(ctypes.c_void_p(c.fdopen(streamed, b"w")))
        os.dup2(2, replaced)
        print(files[held], files[1], files[streamed], files[replaced])
    """
    assert record(tmp_path, code, "--darshan", darshan)[:2] == (0, "1 0 0 0\n")


def test_under_mpi_sigterm_has_darshan_write_the_log(tmp_path, darshan):
    pytest.importorskip("mpi4py")
    code = """
        import ctypes
        for name in ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"):  # MPI is to start alone
            del os.environ[name]
        from mpi4py import MPI
        state = ctypes.c_void_p.in_dll(ctypes.CDLL(None), "__darshan_core")
        assert not state.value
        state.value = 1
        os.kill(os.getpid(), 15)
        os._exit(0)
    """
    rank = os.environ | {"FLUX_TASK_RANK": "0", "FLUX_JOB_SIZE": "2"}
    assert record(tmp_path, code, "--darshan", darshan, env=rank)[0] == -signal.SIGTERM
    assert (tmp_path / FIRST / "job.darshan").read_text() == str(
        records(tmp_path / FIRST)[0]["pid"]
    )
    assert "add --no-mpi" in record(tmp_path, "", "--darshan", darshan, env=rank)[2]


def test_a_rank_that_cannot_record_still_joins_the_others_darshan(tmp_path, darshan):
    code = "import ctypes; print(hasattr(ctypes.CDLL(None), '__darshan_core'))"
    rank = os.environ | {"PMI_RANK": "1", "PMI_SIZE": "2"}
    status, printed, said = record(tmp_path, code, "-o/dev/null/x", "--darshan", darshan, env=rank)
    assert (status, printed, said.count("could not record the run")) == (0, "True\n", 1)


def claim(folder, rank, launch, began=0.0, command="app.py"):
    """The number of the run that the rank joins."""
    manifest = {"version": 2, "ranks": 2, "job": "", "launch": launch, "began": began}
    claimed = layout.claim(str(folder), manifest | {"command": [command]}, {"rank": rank})
    return int(os.path.relpath(claimed, folder).removeprefix("hatchio-run-"))


def test_launches_that_overlap_keep_apart(tmp_path):
    order = [(0, "a"), (1, "b"), (0, "c"), (0, "b"), (1, "a"), (1, "c"), (1, "a"), (0, "a")]
    assert [claim(tmp_path, rank, launch) for rank, launch in order] == [1, 2, 3, 2, 1, 3, 4, 4]
    shutil.rmtree(tmp_path / "hatchio-run-2")
    assert claim(tmp_path, 0, "d") == claim(tmp_path, 1, "d", command="other.py") == 5


def test_a_launch_without_an_id_joins_only_a_recent_run_of_its_command(tmp_path):
    assert [claim(tmp_path, 0, ""), claim(tmp_path, 1, "", began=3600)] == [1, 2]
    assert claim(tmp_path, 0, "", began=3601, command="other.py") == 3
    assert claim(tmp_path, 0, "", began=3601) == 2


def test_runs_of_both_versions_are_listed_oldest_first(tmp_path):
    folders = [tmp_path / name for name in ("", "run-2", "hatchio-run-9", "hatchio-run-10")]
    for folder in folders:
        write(folder, "{}", "hatchio-run.json")
    assert layout.runs(str(tmp_path)) == [*map(str, folders)]
    assert layout.runs(str(folders[2])) == [str(folders[2])]


@pytest.mark.parametrize(
    "variables",
    [
        "RANK={} WORLD_SIZE=2 TORCHELASTIC_RUN_ID=none PMIX_RANK=0",
        "PMI_ID={} I_MPI_HYDRA_UUID=f00d",
    ],
)
def test_the_ranks_of_a_launcher_share_a_run(tmp_path, variables):
    for rank in "10":
        execute(tmp_path, "env", *variables.format(rank).split(), *RUN, "-c", "pass", rank)
    assert [each["rank"] for each in records(tmp_path / FIRST)] == [0, 1]


def test_two_launches_at_once_under_mpiexec(tmp_path):
    if not shutil.which("mpiexec"):
        pytest.skip("mpiexec is not installed")
    write(tmp_path, WORK + "tracing.region(sys.argv[1])(work)()")
    launches = [
        subprocess.Popen(["mpiexec", "-n", "2", *RUN, "app.py", name], cwd=tmp_path)
        for name in "ab"
    ]
    assert [each.wait(60) for each in launches] == [0, 0]
    folders = [Path(each) for each in layout.runs(str(tmp_path / "out"))]
    assert sorted(map(region_names, folders)) == [["a", "work"] * 2, ["b", "work"] * 2]
    assert [[each["rank"] for each in records(folder)] for folder in folders] == [[0, 1]] * 2
