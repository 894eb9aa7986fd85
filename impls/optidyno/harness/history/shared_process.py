"""An asv environment in which a module's benchmarks may share one process.

asv starts a process for each benchmark and each combination of its parameters. For GPU work,
loading the libraries and compiling would then take longer than measuring.
"""

from typing import Any

from asv.environment import ExistingEnvironment

from optidyno.harness.builds.builder import Build
from optidyno.harness.gate.sampling.processes import Failure, Server


class SharingEnvironment(ExistingEnvironment):  # type: ignore[misc]
    """Runs the benchmarks in `sharers` in one of the gate's workers, and the rest as asv does."""

    def __init__(self, config: Any, build: Build) -> None:
        super().__init__(config, "same", {}, {})
        self._build = build
        self._server: Server | None = None
        self._module = ""
        self.sharers: set[str] = set()

    def run(self, args: list[str], **options: Any) -> Any:
        """asv's arguments are its script, a command, the suite's folder and a benchmark."""
        name = args[3].partition("-")[0] if args[1:2] == ["run"] else ""
        module = name.partition(".")[0]
        if name not in self.sharers or module != self._module:
            self.close()  # so that it holds no memory while another process measures
        if name not in self.sharers:
            return super().run(args, **options)
        try:
            if self._server is None or not self._server.is_open:
                self._server = Server(self._build, [args[2], "", str(self._build.site)], {})
                self._server.start_worker()
            self._module, self._server.timeout = module, options["timeout"]
            self._server.ask("run_for_asv", folder=options["cwd"], arguments=args[2:])
        except Failure as failure:
            self.close()  # a CUDA fault, for one, would fail every later benchmark too
            return f"{failure.output}\nasv: benchmark {failure}", "", 1
        return self._server.take_output(), "", 0

    def close(self) -> None:
        if self._server:
            self._server.close()
