"""How a run has ended, after each way in which a C++, C or Fortran program can."""
import os
import resource
import signal
import subprocess

import numpy as np
import pytest
from harness import (BUILD, PATIENCE, SOURCE, attempt, datafs, frame, mounted_under, refused, scene, sh, wait_until,
                     write)

TERM, INT = signal.SIGTERM, signal.SIGINT
OTHER_SIGNALS = [signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU]


@pytest.fixture
def waiting():
    """Starts a scene, and returns once it has rows that are not flushed."""
    started = []

    def start(*words, ignored=None):
        def prepare():
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            for number in INT, *OTHER_SIGNALS:
                signal.signal(number, signal.SIG_IGN if number == ignored else signal.SIG_DFL)

        started.append(subprocess.Popen(["test_endings", *words], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        preexec_fn=prepare))
        assert started[-1].stdout.readline() == b"ready\n"
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def outcome(file="run.zip"):
    return tuple(frame("status", file).fillna("")[["state", "message"]].iloc[0])


@pytest.mark.parametrize("name, way, state, message", [
    ("ends", "exit", "finished", ""), ("ends", "exit_3", "failed", "exit status 3"),
    ("ends", "throw", "failed", "nobody catches this"), ("ends", "unwind", "failed", "an exception was thrown"),
    ("ends", "terminate", "failed", "std::terminate was called"), ("fails", "it diverged", "failed", "it diverged"),
    ("ends_with_static", "exit", "finished", ""), ("ends_with_static", "exit_3", "failed", "exit status 3"),
    ("saves_while_unwinding", "", "finished", "")])
def test_each_ending_gives_its_state_and_keeps_the_rows(name, way, state, message):
    scene(name, way)
    assert outcome() == (state, message) and len(frame("cat", "run.zip/x")) == 100


def test_a_resumed_run_forgets_how_it_ended(waiting):
    scene("fails", "it diverged")
    job = waiting("resumes")
    assert outcome() == ("running", "")
    job.kill()
    job.wait()
    assert outcome() == ("dead", "")
    waiting("resumes").communicate(timeout=PATIENCE)
    assert outcome() == ("finished", "")


@pytest.mark.parametrize("number", [TERM, INT])
@pytest.mark.parametrize("then", ["waits", "return", "exit", "exit_3", "throw", "flushes"])
def test_a_signal_interrupts_whatever_the_program_does_next(waiting, number, then):
    job = waiting("is_woken_by_signal", then)
    job.send_signal(number)
    assert job.wait(PATIENCE) == -number and outcome() == ("interrupted", number.name)
    assert os.listdir() == ["run.zip"] and len(np.load("run.zip")["x"]) == 100


@pytest.mark.parametrize("number", OTHER_SIGNALS)
def test_a_hangup_or_a_scheduler_s_warning_interrupts_too(waiting, number):
    job = waiting("is_woken_by_signal", "waits")
    job.send_signal(number)
    assert job.wait(PATIENCE) == -number and outcome() == ("interrupted", number.name)
    assert len(np.load("run.zip")["x"]) == 100


def test_the_option_stands_only_before_handlers_of_sigterm_and_sigint():
    assert scene("keeps_handlers").stdout == "001111"


@pytest.mark.parametrize("way, status", [("return", 1), ("exit", 1), ("exit_3", 3), ("on_error", 0), ("rewrite", 0)])
def test_lost_rows_turn_success_into_failure(small_disk, way, status):
    ended = scene("fills_disk", way)
    assert (ended.returncode, ended.stdout) == (status, "buffered")
    assert ("No space" in ended.stderr) == (way != "on_error")
    assert outcome()[0] == ("failed" if way == "exit_3" else "finished")


@pytest.mark.parametrize("options", [[], ["--until-end"]])
def test_tail_waits_for_a_table_until_the_run_has_ended(waiting, options):
    job = waiting("resumes")
    tail = subprocess.Popen(["datafs", "tail", "-f", *options, "run.zip/absent"], stderr=subprocess.PIPE, text=True)
    try:
        with pytest.raises(subprocess.TimeoutExpired):
            tail.wait(0.5)
        job.terminate()
        assert "the run is interrupted: SIGTERM" in tail.communicate(timeout=PATIENCE)[1] and tail.returncode == 1
    finally:
        tail.kill()


def test_tail_shows_a_table_that_comes_late(waiting):
    job = waiting("is_woken_by_signal", "waits")
    with subprocess.Popen(["datafs", "tail", "-f", "--until-end", "-n1", "run.zip/x"], stdout=subprocess.PIPE) as tail:
        try:
            with pytest.raises(subprocess.TimeoutExpired):
                tail.wait(0.5)
        finally:
            job.terminate()
        assert tail.communicate(timeout=PATIENCE)[0] == b"x\n99\n"


def test_a_signal_unmounts(fuse, waiting):
    job = waiting("is_woken_by_signal", "mounted")
    job.terminate()
    assert job.wait(PATIENCE) == -TERM and not mounted_under(".") and outcome()[0] == "interrupted"


@pytest.mark.slow
def test_a_run_that_would_take_long_to_close_is_only_flushed_and_marked(waiting):
    job = waiting("is_woken_by_signal", "large")
    job.terminate()
    assert job.wait(PATIENCE) == -TERM and outcome() == ("interrupted", "SIGTERM")
    assert "x" not in np.load("run.zip") and len(frame("cat", "run.zip/x")) == 100


def test_a_second_signal_ends_a_program_whose_saving_is_stuck(waiting):
    job = waiting("is_stuck_saving")
    wait_until(lambda: job.terminate() or job.poll(), PATIENCE)
    assert job.returncode == -TERM and outcome()[0] != "finished"


@pytest.mark.parametrize("when", ["before", "after", "chained"])
def test_a_handler_of_the_program_s_own_decides(waiting, when):
    job = waiting("handles_signal", when)
    job.terminate()
    assert job.wait(PATIENCE) == 0 and outcome() == ("interrupted", "by its own handler")


@pytest.mark.parametrize("number", [INT, *OTHER_SIGNALS])
def test_an_ignored_signal_stays_ignored(waiting, number):
    job = waiting("resumes", ignored=number)
    job.send_signal(number)
    job.communicate(timeout=PATIENCE)
    assert job.returncode == 0 and outcome()[0] == "finished"


def test_the_option_leaves_signals_alone(waiting):
    job = waiting("is_woken_by_signal", "off")
    job.terminate()
    assert job.wait(PATIENCE) == -TERM and outcome() == ("dead", "")


def test_a_forked_child_s_end_is_not_the_run_s():
    assert scene("ends_children").stdout == f"{TERM} 3\n" and outcome()[0] == "finished"


@pytest.mark.parametrize("file", ["run.zip", "run.zip.aside-1", "run.old"])
@pytest.mark.parametrize("name, way, words", [("fails", "a\x1b[2J", r"failed: a\x1b[2J"), ("ends", "kill", "dead"),
                                              ("ends", "throw", "failed: nobody catches this")])
def test_commands_say_how_a_run_ended_whatever_its_name(file, name, way, words):
    scene(name, way)
    os.rename("run.zip", file)
    assert outcome(file)[0] == words.split(":")[0] and f"the run is {words}" in datafs("check", file)
    if way != "kill":
        followed = attempt("tail", "-f", "--until-end", "-n", 1, f"{file}/x")
        assert (followed.returncode, followed.stdout) == (1, b"x\n99\n") and words in followed.stderr.decode()


def test_a_fold_leaves_a_killed_run_dead(waiting):
    job = waiting("resumes")
    job.kill()
    job.wait()
    assert "stays dead" in datafs("check", "--fold", "run.zip") and outcome()[0] == "dead"
    assert "is dead" in refused("tail", "-f", "--until-end", "run.zip/x")


@pytest.mark.parametrize("name, way", [("ends", "exit"), ("ends", "kill"), ("fails", "it diverged")])
def test_editing_through_a_mount_leaves_the_state(fuse, name, way):
    scene(name, way)
    before = outcome()
    refused("mount", "--write", "run.zip/absent", "view")
    datafs("mount", "--write", "run.zip", "view")
    np.save("view/T.npy", 2.5)
    datafs("unmount", "view")
    assert outcome() == before and "T" in np.load("run.zip")


C_PROGRAM = """#include <datafs/datafs.h>
#include <signal.h>
#include <stdio.h>
int main(void) {
  const datafs_autosave_options options = {.size = sizeof options, .flush_on_signal = %s};
  datafs_autosave* autosave = datafs_autosave_open(datafs_store_new(), "run.zip", &options);
  int state = 0;
  datafs_array* message = NULL;
  %s;
  if (datafs_run_status("run.zip", &state, &message) != 0) return 1;
  printf("%%d %%s", state == DATAFS_RUN_FAILED, datafs_array_text(message, 0, NULL));
}"""


@pytest.mark.unsanitized
@pytest.mark.parametrize("option, ending, state, printed", [
    (0, 'datafs_autosave_fail(autosave, "why")', "failed", "1 why"), (0, "return 2", "failed", ""),
    (0, 'datafs_autosave_interrupt(autosave, "why")', "interrupted", "0 why"),
    (0, "raise(SIGTERM); return 0", "interrupted", ""), ("DATAFS_LEAVE_SIGNALS", "raise(SIGTERM)", "dead", "")])
def test_c(installed, option, ending, state, printed):
    write("job.c", C_PROGRAM % (option, ending))
    assert sh("cc job.c $(pkg-config --cflags --libs datafs); ./a.out || true") == printed and outcome()[0] == state


@pytest.mark.unsanitized
def test_fortran(fortran, installed):
    write("job.f90", """program job
      use datafs
      type(datafs_store) :: store
      type(datafs_autosave) :: autosave
      character(:), allocatable :: message
      character(20) :: way
      integer :: state
      call get_command_argument(1, way)
      call store%open()
      call autosave%open(store, trim(way)//".zip")
      call store%append("x", 1)
      if (way == "stop") stop
      if (way == "stop_4") stop 4
      if (way == "error_stop") error stop "why"
      if (way == "bad_read") read (way, *) state
      if (way == "bad_call") call store%get("absent", state)
      call autosave%fail("it diverged")
      call datafs_run_status("fail.zip", state, message)
      print "(l1, 1x, a)", state == DATAFS_RUN_FAILED, message
    end""")
    sh("gfortran job.f90 $(pkg-config --cflags --libs datafs-fortran)")
    assert sh("./a.out fail; ./a.out stop") == "T it diverged\n" and outcome("stop.zip") == ("finished", "")
    for way, status in ("stop_4", 4), ("error_stop", 1), ("bad_read", 2), ("bad_call", 1):
        sh(f"! ./a.out {way}")
        assert outcome(f"{way}.zip") == ("failed", f"exit status {status}") and np.load(f"{way}.zip")["x"] == [1]


@pytest.mark.unsanitized
def test_fortran_fails_after_losing_rows_and_still_writes_its_files(fortran, installed, small_disk):
    write("job.f90", """program job
      use datafs
      type(datafs_store) :: store
      type(datafs_autosave) :: autosave
      real(8), allocatable :: x(:)
      allocate (x(300000), source=1d0)
      call store%open()
      call autosave%open(store, "disk/run.zip")
      call store%set("x", x)
      open (10, file="out.txt")
      write (10, "(a)") "buffered"
    end""")
    sh("gfortran job.f90 $(pkg-config --cflags --libs datafs-fortran)")
    assert sh("./a.out || echo $?; cat out.txt") == "1\nbuffered\n"


@pytest.mark.unsanitized
def test_a_program_may_unload_the_library():
    write("host.c", """#include <datafs/datafs.h>
        #include <dlfcn.h>
        int main(int argc, char** argv) {
          void* library = dlopen(argv[1], RTLD_NOW);
          #define CALL(name) ((__typeof__(&name))dlsym(library, #name))
          CALL(datafs_autosave_open)(CALL(datafs_store_new)(), "run.zip", 0);
          return dlclose(library) + 3;
        }""")
    library = BUILD / "bindings" / "c" / "libdatafs_c.so"
    if not library.exists():
        pytest.skip("built without shared libraries")
    sh(f"cc host.c -I{SOURCE}/bindings/c/include -ldl")
    assert subprocess.run(["./a.out", library]).returncode == 3 and outcome() == ("failed", "exit status 3")
