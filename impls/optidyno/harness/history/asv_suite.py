"""Has asv list and run the checkout's asv suite on a build, so that its values are asv's own."""

import copy
from contextlib import closing
from pathlib import Path
from typing import Any

from asv import util
from asv.benchmarks import Benchmarks
from asv.console import log
from asv.environment import ExistingEnvironment
from asv.runner import run_benchmarks

from optidyno.core.errors import InvalidInput
from optidyno.harness.builds.builder import Build, Builder, BuildFailed
from optidyno.harness.gate.sampling.processes import Failure, Server
from optidyno.harness.history.store import StoredResults

_LAUNCHER = Path(__file__).with_name("asv_launcher.py")


class AsvSuite:
    """The suite, on one build."""

    def __init__(self, build: Build, builder: Builder) -> None:
        folder = builder.project.folder("benchmark_dir")
        if not folder.is_dir():
            raise InvalidInput(f"there is no folder {folder}; check benchmark_dir in asv.conf.json")
        self.config = copy.copy(builder.project.config)
        self.config.benchmark_dir = str(folder)
        modules = sorted(n for n in builder.modules if n.partition(".")[0] != folder.name)
        self._environment = _Environment(self.config, build, modules, builder.project.repository)
        self.problems: list[str] = []

    def discover(self) -> dict[str, Any]:
        """The entries of benchmarks.json."""
        return dict(Benchmarks.discover(self.config, _NoRepository(), [self._environment], ["-"]))

    def run(self, chosen: Any, results: StoredResults) -> None:
        with closing(self._environment) as environment:
            environment.sharers = {n for n, each in chosen.items() if each.get("shares_process")}
            log.set_nitems(sum(each.get("rounds", 1) for each in chosen.values()))
            for others in (chosen.keys() - environment.sharers, environment.sharers):
                options = {"show_stderr": True, "record_samples": True, "launch_method": "spawn"}
                if these := chosen.filter_out(others):
                    run_benchmarks(these, environment, results, **options)


class _Environment(ExistingEnvironment):  # type: ignore[misc]
    """asv starts a process for each benchmark and each combination of its parameters.

    For GPU work, loading and compiling would then take longer than measuring. So those in `sharers`
    run in one of the gate's workers, which lasts for a module.
    """

    def __init__(self, config: Any, build: Build, modules: list[str], checkout: Path) -> None:
        self._launcher = [_LAUNCHER, build.site, " ".join(modules), checkout, build.source]
        self._build, self._modules, self._project_name = build, modules, config.project
        super().__init__(config, build.python, {}, {})
        self._server: Server | None = None
        self._module = ""
        self.sharers: set[str] = set()

    @property
    def name(self) -> str:
        return self._build.name

    def run(self, args: list[str], **options: Any) -> Any:
        """asv's arguments are its script, a command, the suite's folder and a benchmark."""
        name = args[3].partition("-")[0] if args[1:2] == ["run"] else ""
        module = name.partition(".")[0]
        if name not in self.sharers or module != self._module:
            self.close()  # so that it holds no memory while another process measures
        if name not in self.sharers:
            return self._run_alone(args, options)
        try:
            if self._server is None or not self._server.is_open:
                arguments = [args[2], "", str(self._build.site), *self._modules]
                self._server = Server(self._build, arguments, {})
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

    def _run_alone(self, args: list[str], options: dict[str, Any]) -> Any:
        command = [*map(str, self._launcher), *args]
        try:
            return super().run(command, **options | {"env": self._build.variables})
        except util.ProcessError as error:  # only discovery raises, and asv would hide the cause
            printed = str(error.stderr or error).strip()
            faulty = self._project_name if str(self._build.site) in printed else "the suite"
            raise BuildFailed(f"{faulty} does not import: {printed.splitlines()[-1]}") from None


class _NoRepository:
    """Discovery falls back on other commits to install, and here there is only the one."""

    def get_hash_from_name(self, branch: str | None) -> None:
        return None
