"""Runs kernels in a child process, since a fault ruins its process and a hang must be ended."""

import multiprocessing
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch
from cases import Case

RUNS = 8
COMPILE_SECONDS = 120
RUN_SECONDS = 20

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["cases"])


def serve(connection: Connection) -> None:
    try:
        while True:
            request = connection.recv()
            if isinstance(request, Case):
                launcher = request.start()
                expected = None
                connection.send((launcher.name, launcher.original))
                continue
            launcher.load(request)
            outputs = [launcher.launch().view(torch.uint8) for _ in range(RUNS)]
            expected = outputs[0] if expected is None else expected
            if not expected.any():
                raise RuntimeError("it writes nothing")
            connection.send(sum(not torch.equal(output, expected) for output in outputs))
    except EOFError:
        return
    except Exception as error:  # noqa: BLE001 (PyTorch, CuPy and Triton each have their own)
        connection.send(RuntimeError(" ".join(str(error).split())[:100]))


class Gpu:
    """Compares cubins with the original of one case at a time."""

    def __init__(self) -> None:
        self.child: Any = None

    def ask(self, request: Case | Path, seconds: int) -> Any:
        if self.child is None:
            self.connection, other = processes.Pipe()
            self.child = processes.Process(target=serve, args=(other,), daemon=True)
            self.child.start()
        self.connection.send(request)
        answer = self.connection.recv() if self.connection.poll(seconds) else TimeoutError("no answer")
        if isinstance(answer, Exception):
            self.child.kill()
            self.child = None
            raise answer
        return answer

    def begin(self, case: Case, original: Path) -> str:
        """Writes the compiler's cubin to `original`, and returns the kernel's name."""
        self.case, self.original = case, original
        name, cubin = self.ask(case, COMPILE_SECONDS)
        original.write_bytes(cubin)
        if self.ask(original, RUN_SECONDS):
            raise RuntimeError("the original differs from run to run")
        return str(name)

    def difference(self, cubin: Path) -> str:
        """Empty if every run gives the original's output, bit for bit."""
        if self.child is None:
            self.begin(self.case, self.original)
        try:
            wrong = self.ask(cubin, RUN_SECONDS)
        except RuntimeError as error:
            return f"fault: {error}"
        return f"{wrong} of {RUNS} runs differ" if wrong else ""
