#!/usr/bin/env python3
"""Runs the GPU tests, test/gpu/test_*.py, from an unpacked archive or a checkout.

Each file runs in a process of its own, several at once, with the tools on PATH and the Python package importable.
If a test crashes its process or hangs, it fails and the rest of its file runs in a new one.
Where there is no GPU every test is reported as skipped.
"""

import argparse
import ast
import ctypes
import importlib
import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def has_gpu():
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int(0)
    return driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value > 0


def environment():
    prefix = ROOT if (ROOT / "bin").is_dir() else Path(os.environ.get("TILE_BUILD_DIR", ROOT / "build"))
    result = dict(os.environ, TILE_BUILD_DIR=str(prefix), PYTHONUNBUFFERED="1")
    for name, folders in [
        ("PATH", [prefix / "bin", prefix / "test/bin"]),
        ("PYTHONPATH", [ROOT / "python", ROOT / "test", ROOT]),
    ]:
        result[name] = os.pathsep.join(filter(None, [*map(str, folders), result.get(name)]))
    return result


def wanted(name, words):
    return not words or any(word in name for word in words)


def written_tests(file):
    """The tests in a file's text. Importing it could need PyTorch or the GPU."""
    classes = [node for node in ast.parse(file.read_text()).body if isinstance(node, ast.ClassDef)]
    return [
        f"{file.stem}.{case.name}.{method.name}"
        for case in classes
        for method in case.body
        if isinstance(method, ast.FunctionDef) and method.name.startswith("test")
    ]


# The worker appends "EVENT NAME" lines to a journal, which outlives a crash.


class JournalResult(unittest.TestResult):
    def __init__(self, journal):
        super().__init__()
        self.journal = journal

    def record(self, event, test):
        print(event, test.id(), file=self.journal, flush=True)

    def startTest(self, test):
        super().startTest(test)
        self.record("started", test)

    def addSuccess(self, test):
        self.record("passed", test)

    def addSkip(self, test, reason):
        print(f"SKIP {test.id()}: {reason}")
        self.record("skipped", getattr(test, "test_case", test))

    def addError(self, test, err):
        print(f"FAIL {test.id()}\n{self._exc_info_to_string(err, test)}")
        self.record("failed", getattr(test, "test_case", test))

    addFailure = addError

    def addSubTest(self, test, subtest, err):
        if err:
            self.addError(subtest, err)

    def addExpectedFailure(self, test, err):
        self.addSkip(test, "expected to fail")

    def addUnexpectedSuccess(self, test):
        self.record("failed", test)


def flatten(suite):
    for item in suite:
        yield from flatten(item) if isinstance(item, unittest.TestSuite) else [item]


def read_journal(path):
    """The last event of each test; a failure is final."""
    events = {}
    for line in path.read_text().splitlines():
        event, name = line.split(" ", 1)
        if events.get(name) != "failed":
            events[name] = event
    return events


def work(file, journal_path, words):
    sys.path.insert(0, str(file.parent))
    seen = read_journal(journal_path)
    with journal_path.open("a") as journal:
        try:
            module = importlib.import_module(file.stem)
        except unittest.SkipTest as reason:
            print(f"SKIP {file.stem}: {reason}")
            journal.writelines(f"skipped {name}\n" for name in written_tests(file) if wanted(name, words))
            return
        tests = flatten(unittest.defaultTestLoader.loadTestsFromModule(module))
        chosen = [test for test in tests if wanted(test.id(), words) and test.id() not in seen]
        unittest.TestSuite(chosen).run(JournalResult(journal))


def run_worker(command, log, journal, timeout):
    """Returns why the worker ended early, or None. The time limit restarts with each test."""
    worker = subprocess.Popen(command, stdout=log, stderr=log, env=environment(), start_new_session=True)
    while True:
        try:
            status = worker.wait(timeout=0.2)
            return f"its process ended with status {status}" if status else None
        except subprocess.TimeoutExpired:
            if time.time() - journal.stat().st_mtime > timeout:
                os.killpg(worker.pid, signal.SIGKILL)
                worker.wait()
                return f"it took more than {timeout} s"


def run_file(file, options):
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch, open(f"{scratch}/log", "a+", errors="replace", buffering=1) as log:
        journal = Path(scratch, "journal")
        command = [sys.executable, __file__, "--worker", str(file), str(journal), *options.words]
        while True:
            journal.touch()
            problem = run_worker(command, log, journal, options.timeout)
            unfinished = [name for name, event in read_journal(journal).items() if event == "started"]
            if problem or unfinished:
                culprit = unfinished[0] if unfinished else file.stem
                print(f"FAIL {culprit}: {problem or 'it ended its process'}", file=log)
                journal.write_text(f"{journal.read_text()}failed {culprit}\n")
            if not unfinished:
                break
        log.seek(0)
        return Counter(read_journal(journal).values()), log.read(), time.monotonic() - start


def summary(counts):
    return f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", help="run only tests whose file.Class.method holds one of these")
    parser.add_argument("-j", "--jobs", type=int, default=min(8, os.cpu_count() or 1), help="files to run at once")
    parser.add_argument("-v", "--verbose", action="store_true", help="show the output of files that pass, too")
    parser.add_argument(
        "--timeout", type=float, default=300, help="seconds that one test may take, beside the others (300)"
    )
    parser.add_argument("--folder", type=Path, default=Path(__file__).resolve().parent, help="where the tests are")
    parser.add_argument("--force", action="store_true", help="run the tests even if there is no GPU")
    parser.add_argument("--worker", nargs=2, type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        work(*options.worker, options.words)
        return 0

    chosen = {}
    for file in sorted(options.folder.glob("test_*.py")):
        names = [name for name in written_tests(file) if wanted(name, options.words)]
        if names or wanted(file.stem, options.words):
            chosen[file] = names
    if not chosen:
        parser.error(f"no test matches {' '.join(options.words)}")
    if not (options.force or has_gpu()):
        print("There is no CUDA GPU here.")
        print(summary(Counter(skipped=sum(map(len, chosen.values())))))
        return 0

    total = Counter()
    with ThreadPoolExecutor(options.jobs) as pool:
        runs = {pool.submit(run_file, file, options): file for file in chosen}
        for run in as_completed(runs):
            counts, output, seconds = run.result()
            if options.verbose or counts["failed"] or counts["skipped"]:
                print(output, end="")
            print(f"{runs[run].name} in {seconds:.1f} s: {summary(counts)}", flush=True)
            total += counts
    print(summary(total))
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
