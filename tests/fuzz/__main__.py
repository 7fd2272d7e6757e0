"""Runs the cases of a range of seeds. From the repository's root:

    python -m tests.fuzz --npuc bazel-bin/tools/npuc --cases 300

The runtimes abort on some operands that they lack, so cases run in a worker process. When it dies, the case starts
again in a new one, without the call that killed it.
"""

import itertools
import multiprocessing
import os
import shlex
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from .check import Command, draw_setup
from .command import Verdict, arguments, report
from .generate import generate
from .shrink import shrink

_PROCESSES = multiprocessing.get_context("fork")
_NO_RISK = -1


@dataclass(frozen=True)
class Outcome:
    seed: int
    verdict: Verdict
    operators: list[str]
    report: str = ""


def run_case(seed: int, command: Command, failures: Path, fatal: set[int], risk: Any) -> Outcome:
    """`risk` shares the number of the call that is under way, and the calls in `fatal` are not made."""
    calls = itertools.count()

    def may_risk() -> bool:
        risk.value = next(calls)
        return risk.value not in fatal

    example = generate(seed, command.evaluate, may_risk)
    risk.value = _NO_RISK
    setup = draw_setup(seed, example)
    verdict = command.check(example, setup)
    if not verdict.fault:
        return Outcome(seed, verdict, example.names())

    example, setup = shrink(example, setup, lambda *smaller: command.check(*smaller).kind == verdict.kind)
    kept = Command(command.binary, failures / str(seed))
    shutil.rmtree(kept.folder, ignore_errors=True)
    kept.folder.mkdir(parents=True)
    verdict = kept.check(example, setup)
    for position, at in enumerate(example.outputs):
        (kept.folder / f"expected_{position}.bin").write_bytes(b"".join(each.tobytes() for each in example.values[at]))
    again = ["python", "-m", "tests.fuzz", "--npuc", str(command.binary), "--seed", str(seed), "--cases", "1"]
    lines = [*example.describe().splitlines(), *(f"$ {shlex.join(call)}" for call in (*kept.calls, again))]
    return Outcome(seed, verdict, example.names(), "\n  ".join([f"seed {seed}: {verdict.fault}", *lines]))


def work(seeds: range, command: Command, failures: Path, fatal: set[int], risk: Any, results: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())  # the runtimes report each rejection there
    try:
        for seed in seeds:
            results.send(run_case(seed, command, failures, fatal if seed == seeds.start else set(), risk))
    except Exception:
        results.send(traceback.format_exc())


def outcomes(seeds: range, command: Command, failures: Path) -> Iterator[Outcome]:
    risk = _PROCESSES.RawValue("q", _NO_RISK)
    fatal: set[int] = set()
    while seeds:
        receiver, sender = _PROCESSES.Pipe(duplex=False)
        worker = _PROCESSES.Process(target=work, args=(seeds, command, failures, fatal, risk, sender), daemon=True)
        worker.start()
        sender.close()
        try:
            while seeds:
                if isinstance(outcome := receiver.recv(), str):
                    raise SystemExit(f"the fuzzer itself failed on seed {seeds.start}:\n{outcome}")
                seeds, fatal = seeds[1:], set()
                yield outcome
        except EOFError:
            if risk.value in (_NO_RISK, *fatal):
                raise SystemExit(f"the worker died on seed {seeds.start}, outside the runtimes") from None
            fatal.add(risk.value)
        worker.join()


def main() -> int:
    asked = arguments(__doc__).parse_args()

    start, failed, compared = time.monotonic(), 0, 0
    on_npu: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        command = Command(asked.npuc, Path(folder))
        listed = command.listed_operators("Operators")
        for outcome in outcomes(range(asked.seed, asked.seed + asked.cases), command, asked.failures):
            if outcome.verdict.fault:
                failed += 1
                print(outcome.report, flush=True)
            elif outcome.verdict.compared:
                compared += 1
                on_npu.update(name for name in outcome.operators if name not in outcome.verdict.on_cpu)
    return report(asked.cases, failed, compared, on_npu, listed, time.monotonic() - start)


if __name__ == "__main__":
    sys.exit(main())
