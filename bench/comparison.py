"""Runs workloads on each engine: first on a small input, to compare the answers, and then timed."""

import hashlib
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bench import engines
from bench.engines import WEIR, Cost, EngineError
from bench.transports import Job, Transport
from bench.workloads import Workload
from tools import answers, project
from tools.domain_sla.lookups import Lookups

START_UP_RECORDS = 1000
WARM_UP_RECORDS = 1_000_000
RECOUNT = "the recount"
CUT_SHORT_MARK = "†"  # Flink's rate is that of the first part of the input.


@dataclass(frozen=True)
class Outcome:
    """Of one workload on one engine."""

    answer: list[answers.Row]
    cost: Cost | None  # None if only the answers are wanted.


@dataclass
class Result:
    """Of one workload over one transport."""

    workload: Workload
    transport: str
    records: int
    costs: dict[str, Cost] = field(default_factory=dict)  # By engine.
    cost_of_a_tenth: Cost | None = None  # weir's, on a tenth of the records.
    cost_of_storing: Cost | None = None  # weir's, with engines.STORING_SETTINGS.
    agreeing: list[str] = field(default_factory=list)  # Those whose answer is the first one.
    answer_rows: int = 0
    problems: list[str] = field(default_factory=list)

    def ratio(self, flink: str) -> float | None:
        """weir's rows per CPU-second over Flink's, if both were timed."""
        if WEIR in self.costs and flink in self.costs:
            return self.costs[flink].cpu_s / self.costs[WEIR].cpu_s
        return None

    def is_cut_short(self, flink: str) -> bool:
        return flink in self.costs and self.costs[flink].is_cut_short

    def ratio_text(self, flink: str) -> str:
        if not (ratio := self.ratio(flink)):
            return ""
        return f"{ratio:.1f}×{CUT_SHORT_MARK if self.is_cut_short(flink) else ''}"


@dataclass(frozen=True)
class Comparison:
    records: int | None  # In a timed run. None leaves it to the dataset, and 0 times nothing.
    checked_records: int
    lookups: Lookups
    services: dict[str, str]
    scratch: Path
    saved: Path  # Where Flink's outcomes are kept.
    reuses_flink: bool
    flink_limit_s: float  # For a timed job.

    def run(
        self, workloads: Sequence[Workload], transport: Transport, engine_names: Sequence[str]
    ) -> list[Result]:
        """Takes the engines in turn, so that an idle JVM takes no memory or time from another."""
        results = {
            w: Result(w, transport.name, self._timed_records(w, transport)) for w in workloads
        }
        first_answers = {w: self._recount(w, results[w]) for w in workloads if w.recount}
        for engine in engine_names:
            run_all = self._on_weir if engine == WEIR else partial(self._on_flink, engine)
            for result, outcome in run_all(list(results.values()), transport):
                expected = first_answers.setdefault(result.workload, pickle.dumps(outcome.answer))
                note_outcome(result, engine, outcome, pickle.loads(expected))
        return [result for result in results.values() if result.agreeing or result.problems]

    def _timed_records(self, workload: Workload, transport: Transport) -> int:
        return transport.timed_records(workload.dataset) if self.records is None else self.records

    def _recount(self, workload: Workload, result: Result) -> bytes:
        """Answers wait pickled, in a tenth of the memory."""
        assert workload.recount
        result.agreeing.append(RECOUNT)
        lines = workload.dataset.lines(self.checked_records)
        return pickle.dumps(workload.recount(lines, self.lookups if workload.has_lookups else None))

    def _on_weir(
        self, results: list[Result], transport: Transport
    ) -> Iterator[tuple[Result, Outcome]]:
        env = self.services | self.lookups.variables
        run = partial(engines.run_on_weir, scratch=self.scratch, env=env)
        for result in results:
            answer = self._answer(run, result.workload, transport)
            cost = time_job(run, result.workload, result.records, transport)
            if not transport.times_the_sink and result.workload.dataset.fits_in_memory:
                tenth = result.records // 10
                result.cost_of_a_tenth = time_job(run, result.workload, tenth, transport)
                storing = partial(run, settings=engines.STORING_SETTINGS)
                result.cost_of_storing = time_job(
                    storing, result.workload, result.records, transport
                )
            yield result, Outcome(answer, cost)

    def _on_flink(
        self, engine: str, results: list[Result], transport: Transport
    ) -> Iterator[tuple[Result, Outcome]]:
        with ExitStack() as stack:
            flink = None
            for result in (result for result in results if not result.workload.has_lookups):
                saved = self._saved_outcome(engine, result)
                try:
                    if not (self.reuses_flink and saved.exists()):
                        flink = flink or self._warm_flink(engine, result, transport, stack)
                        outcome = self._flink_outcome(flink, result, transport)
                        saved.write_bytes(pickle.dumps(outcome))
                    yield result, pickle.loads(saved.read_bytes())
                except EngineError as problem:  # Hours of other results are still worth having.
                    project.say(str(problem))
                    result.problems.append(f"{engine}: {problem}")
                    stack.close()
                    flink = None

    def _warm_flink(
        self, engine: str, first: Result, transport: Transport, stack: ExitStack
    ) -> engines.Flink:
        flink = stack.enter_context(engines.started_flink(engine, self.scratch))
        time_job(flink.run, first.workload, min(first.records, WARM_UP_RECORDS), transport)
        return flink

    def _flink_outcome(self, flink: engines.Flink, result: Result, transport: Transport) -> Outcome:
        """The cost of a job with next to no input, which is planning and starting, is left out."""
        answer = self._answer(flink.run, result.workload, transport)
        fixed = time_job(
            flink.run, result.workload, min(result.records, START_UP_RECORDS), transport
        )
        run = partial(flink.run, limit_s=self.flink_limit_s)
        whole = time_job(run, result.workload, result.records, transport)
        if not (fixed and whole):
            return Outcome(answer, None)
        if whole.cpu_s <= fixed.cpu_s:
            raise EngineError(f"{result.records} records are too few to tell from the start-up")
        return Outcome(answer, whole.beyond(fixed))

    def _answer(
        self, run: Callable[[Job], Cost], workload: Workload, transport: Transport
    ) -> list[answers.Row]:
        job = transport.job(workload, self.checked_records, is_timed=False)
        run(job)
        answer = job.answer()
        job.delete_output()
        return answer

    def _saved_outcome(self, engine: str, result: Result) -> Path:
        """The name changes with the query, the sizes, and Flink's settings and limit."""
        conditions = (result.workload.text(), result.records, self.checked_records)
        tuning = (engines.FLINK_SETTINGS, engines.FLINK_JVM_OPTIONS, self.flink_limit_s)
        digest = hashlib.sha256(repr((conditions, tuning)).encode()).hexdigest()[:12]
        return self.saved / f"{result.workload.name}-{result.transport}-{engine}-{digest}"


def time_job(
    run: Callable[[Job], Cost], workload: Workload, records: int, transport: Transport
) -> Cost | None:
    if records == 0:
        return None
    job = transport.job(workload, records, is_timed=True)
    cost = run(job)
    job.delete_output()
    return cost


def note_outcome(
    result: Result, engine: str, outcome: Outcome, expected: list[answers.Row]
) -> None:
    result.answer_rows = len(expected)
    if not expected:
        result.problems.append(f"{engine}: the answer is empty, which shows nothing")
    elif difference := answers.difference(expected, outcome.answer):
        result.problems.append(f"{engine} against {result.agreeing[0]}: {difference}")
    else:
        result.agreeing.append(engine)
    news = "agrees" if engine in result.agreeing else "DIFFERS"
    if outcome.cost:
        result.costs[engine] = outcome.cost
        news += f", {outcome.cost.cpu_s:.2f} s of CPU in {outcome.cost.wall_s:.2f} s"
        if outcome.cost.is_cut_short:
            news += f", by the rate of its first {outcome.cost.share_read:.0%}"
    project.say(f"{result.workload.name} from {result.transport} on {engine}: {news}")
