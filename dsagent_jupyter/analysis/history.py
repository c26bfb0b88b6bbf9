"""The graph: every execution in a kernel, with the versions of the variables that it read and wrote.

What the kernel saw wins over what the code says. In doubt, a cell counts as changing what it uses.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle

from ..domain.cells import NotebookCell
from .flow import RANDOM, Flow, Kind, Scope
from .reader import effects_of
from .syntax import own_code, same_code


@dataclass(frozen=True)
class Sight:
    """What the kernel could tell of one variable at a glance."""

    kind: Kind
    identity: int
    digest: Hashable | None = None
    is_exact: bool = False
    """Otherwise the digest is of a sample: a change in it proves a change, but no change proves nothing."""

    def differs_from(self, other: "Sight") -> bool:
        are_comparable = self.digest is not None and other.digest is not None and self.is_exact == other.is_exact
        return are_comparable and self.digest != other.digest


@dataclass(frozen=True)
class Origin:
    """Whose execution it was."""

    cell: str = ""
    host: str = ""
    """The `%%agent` cell that a step ran for."""
    is_replay: bool = False
    """We ran a cell's code again for its variables. The cell's output is not from this run."""
    step: str = ""
    """The agent ran a cell that was there already. This id takes back that run, and not the cell's earlier ones."""


@dataclass(frozen=True)
class Execution:
    source: str
    origin: Origin = Origin()
    sights: Mapping[str, Sight | None] | None = None
    """Afterwards, of all that it could reach; None for what is gone. None as a whole if nobody watched."""
    shares: Mapping[str, set[str]] = field(default_factory=dict)
    """The other variables that hold the same object as each of these, or a part of it."""
    former_shares: Mapping[str, set[str]] = field(default_factory=dict)
    held_functions: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """The user's functions inside its variables, each with the global names in it."""
    compared: Mapping[str, bool] = field(default_factory=dict)
    """Whether each has changed, where a checkpoint could tell."""
    failed: bool = False
    is_rolled_back: bool = False
    finished: str | None = None
    """Of a step that was stopped: the part that ran to its end."""
    seconds: float = 0.0
    effects: Mapping[str, str] = field(default_factory=dict)
    """What it did outside the variables, each with its file if it has one."""


@dataclass(frozen=True)
class Version:
    content: Hashable
    """Equal only for equal values. None once the variable is deleted."""
    born: int
    """The run that bound this very object."""
    run: int
    """The run that last bound or changed it."""
    digest: Hashable | None = None


ABSENT = Version(None, -1, -1)


@dataclass
class Run:
    number: int
    source: str
    origin: Origin
    read: dict[str, Version] = field(default_factory=dict)
    wrote: dict[str, Version] = field(default_factory=dict)
    previous: dict[str, Version] = field(default_factory=dict)
    """Of what it wrote."""
    mutated: frozenset[str] = frozenset()
    """Those of its writes that changed an object which was there before."""
    doubted: frozenset[str] = frozenset()
    """Those of its writes that are not certain."""
    shared: Mapping[str, set[str]] = field(default_factory=dict)
    """Those of its names whose object is held by others too, each with the others."""
    unfinished: frozenset[str] = frozenset()
    """Written by the part of a stopped step that its cell no longer runs."""
    altered: frozenset[str] = frozenset()
    """Changed in place by a failed step, and not put back by its rollback."""
    displaced: "Run | None" = None
    """Where a step ran a cell that was there already: the run that stood for that cell before."""
    was_watched: bool = True
    failed: bool = False
    seconds: float = 0.0
    effects: Mapping[str, str] = field(default_factory=dict)

    @property
    def cell(self) -> str:
        return self.origin.cell or f"run-{self.number}"

    @property
    def step(self) -> str:
        return self.origin.step or self.cell


class History:
    def __init__(self, present: Mapping[str, Sight] | None = None, earlier: Iterable[str] = ()) -> None:
        """`present` are the variables that were there before we were, and `earlier` the cells that had run."""
        self.runs: list[Run] = []
        self.sights = dict(present or {})
        self.scope = Scope({name: sight.kind for name, sight in self.sights.items()})
        made = {name for source in earlier for name in effects_of(source).may_bind}
        self.current: dict[str, Version] = {name: Version(name, -1, -1) for name in self.sights.keys() - made}
        self.latest: dict[str, Run] = {}
        """By cell, in the order in which the cells first ran."""
        self.taken_back: set[str] = set()
        self._before_step: dict[str, Run | None] = {}
        self.reloaded: dict[str, int] = {}
        """Names whose module has been changed, each with the number of runs there had been."""
        self.steps: dict[str, Run] = {}
        """The runs that the agent made for a turn, by cell."""

    def version(self, name: str) -> Version:
        return self.current.get(name, ABSENT)

    def last_changed_by(self, name: str) -> Run | None:
        return self.run_of(self.version(name))

    def run_of(self, version: Version) -> Run | None:
        return self.runs[version.run] if version.run >= 0 else None

    def standing_run(self, cell: str) -> Run | None:
        return None if cell in self.taken_back else self.latest.get(cell)

    def source_run(self, cell: str) -> Run | None:
        """The run that the cell's variables come from. After a step's run of it went back, that is an earlier one."""
        return self._before_step.get(cell) if cell in self.taken_back else self.latest.get(cell)

    def take_back(self, steps: Collection[str]) -> None:
        runs = self.runs_of(steps)
        ended = {run.cell for run in runs if self.standing_run(run.cell) is run}
        self._before_step |= {run.cell: run.displaced for run in reversed(runs) if run.cell in ended}
        self.taken_back |= ended

    def runs_of(self, steps: Collection[str]) -> list[Run]:
        """Whoever ran them. Where a step ran a cell that was there already, from then on while it read the same."""
        found, sources = [], dict[str, str]()
        for run in self.runs:
            if run.origin.step and run.origin.step in steps:
                sources[run.cell] = run.source
            if run.cell in steps or (run.cell in sources and same_code(sources[run.cell], run.source)):
                found.append(run)
        return found

    def has_moved_on(self, cell: str, ignores_steps: bool) -> bool:
        """Whether what a step printed may no longer hold. If it has never run here, nothing speaks against it."""
        if (run := self.steps.get(cell)) is None:
            return cell in self.latest
        for name, then in (run.read | run.wrote).items():
            changer = self.last_changed_by(name)
            is_by_step = changer is not None and self.steps.get(changer.cell) is changer
            if then.content != self.version(name).content and not (ignores_steps and is_by_step):
                return True
        return False

    def left_by_a_stop(self, names: Iterable[str]) -> list[str]:
        """Those that exist only through a statement that was cut short."""
        runs = ((name, run) for name in sorted(names) if (run := self.last_changed_by(name)) and name in run.unfinished)
        return [n for n, run in runs if run.previous[n].content is None and n not in effects_of(run.source).may_bind]

    def used_since(self, number: int) -> set[str]:
        return {name for run in self.runs[number:] for name in (*run.read, *run.wrote)}

    def written_since(self, number: int) -> set[str]:
        return {name for run in self.runs[number:] for name, now in run.wrote.items() if _differs(run, name, now)}

    def as_notebook(self) -> list[NotebookCell]:
        """For where no notebook can be seen: each cell where it first ran, as it last ran."""
        hosts: dict[str, list[NotebookCell]] = {}
        for cell, run in self.latest.items():
            if cell not in self.taken_back:
                hosts.setdefault(run.origin.host or cell, []).append(NotebookCell(cell, "code", run.source))
        return [cell for cells in hosts.values() for cell in cells]

    def identify(self, cells: Sequence[NotebookCell]) -> None:
        """What ran before we were loaded came with no ids, so it is matched to these cells by its text."""
        nameless = [run for run in self.latest.values() if not run.was_watched and not run.origin.cell]
        if not nameless:
            return
        with_text = defaultdict(list)
        for cell in cells:
            with_text[own_code(cell.source).strip()].append(cell.id)
        turns = {text: cycle(ids) for text, ids in with_text.items()}
        for run in (run for run in nameless if run.source.strip() in turns):
            del self.latest[run.cell]
            run.origin = Origin(cell_id := next(turns[run.source.strip()]))
            if cell_id not in self.latest or self.latest[cell_id].number < run.number:
                self.latest[cell_id] = run

    def add(self, execution: Execution) -> Run:
        sights = execution.sights
        self.scope.kinds.update({name: sight.kind for name, sight in (sights or {}).items() if sight})
        flow = self.scope.flow(execution.source, execution.held_functions)
        self._notice_outside_changes(execution, flow)
        source = execution.source if execution.finished is None else execution.finished
        run = Run(len(self.runs), source, execution.origin, was_watched=sights is not None, failed=execution.failed)
        run.seconds, run.effects = execution.seconds, execution.effects
        run.displaced = self.source_run(run.cell) if execution.origin.step else None
        run.shared = {name: others for name, others in execution.shares.items() if others}
        bound, changed, run.doubted = self._written(execution, flow)
        run.mutated = frozenset(name for name in changed if name not in bound or name in _changed_first(run, flow))
        unknown = (names for held, names in execution.held_functions.items() if held not in self.scope.functions)
        for name in flow.reads.union(flow.may_read - bound, changed - bound, *unknown):
            if self.version(name).content is not None or (execution.failed and name in flow.reads):
                run.read[name] = self.version(name)
        for name in bound | changed:
            run.previous[name] = self.version(name)
            run.wrote[name] = self._next_version(name, run, execution, is_bound=name in bound)
        if execution.finished is not None:
            rest = self.scope.flow(execution.source.removeprefix(execution.finished).lstrip("; \n"))
            run.unfinished = frozenset(run.wrote.keys() & rest.writes)
        self._as_the_earlier_run(run, execution)
        if not execution.is_rolled_back:
            self.scope.learn(execution.source, run.was_watched)
        self._record(run, sights or {})
        is_second = execution.origin.is_replay and self.standing_run(run.cell)
        if (execution.source or execution.origin.cell) and not (execution.is_rolled_back or is_second):
            self.latest[run.cell] = run
            self.taken_back.discard(run.cell)
        return run

    def put_back(self, versions: Mapping[str, Version], sights: Mapping[str, Sight | None]) -> None:
        """The kernel has restored these, so each has its old version again, with the ancestry of that."""
        previous = {name: self.version(name) for name in versions}
        run = Run(len(self.runs), "", Origin(), wrote=dict(versions), previous=previous)
        for name, now in sights.items():  # Whatever else holds a restored object has changed with it.
            if name not in versions and now and now != self.sights.get(name):
                run.previous[name] = self.version(name)
                run.wrote[name] = self._next_version(name, run, Execution("", sights=sights), is_bound=False)
        self._record(run, sights)

    def _record(self, run: Run, sights: Mapping[str, Sight | None]) -> None:
        self.runs.append(run)
        self.current |= run.wrote
        for name, sight in sights.items():
            if sight:
                self.sights[name], self.scope.kinds[name] = sight, sight.kind
            else:
                self.sights.pop(name, None)
                self.scope.kinds.pop(name, None)

    def _notice_outside_changes(self, execution: Execution, flow: Flow) -> None:
        """A name that this code cannot have bound was bound by no cell: by a widget's callback, say."""
        code = effects_of(execution.source)
        if execution.source and execution.sights and not (code.has_magic or code.is_opaque or execution.held_functions):
            others = {n: s for n, s in execution.sights.items() if n not in flow.may_bind and self._is_rebound(n, s)}
            if others:
                self.add(Execution("", sights=others))

    def _is_rebound(self, name: str, now: Sight | None) -> bool:
        before = self.sights.get(name)
        return (before and before.identity) != (now and now.identity)

    def _written(self, execution: Execution, flow: Flow) -> tuple[set[str], set[str], frozenset[str]]:
        """The names that it bound, those that it changed, and which of the latter are in doubt."""
        if execution.sights is None:
            exists = {*self.sights, RANDOM}
            return set(flow.binds | flow.may_bind) & exists, set(flow.changes | flow.doubted) & exists, flow.doubted
        ran_whole = not (execution.failed or execution.is_rolled_back)
        bound = {name for name, sight in execution.sights.items() if self._is_rebound(name, sight)}
        bound |= flow.binds & {*execution.sights, RANDOM} if ran_whole else set()
        changed = set(flow.changes & {RANDOM}) if not execution.is_rolled_back else set()
        unsure = set()
        for name, now in execution.sights.items():
            before = self.sights.get(name)
            if not (now and before):
                continue
            if execution.compared.get(name) or now.differs_from(before):
                changed.add(name)
            elif name not in execution.compared and not (now.is_exact and before.is_exact):
                unsure.add(name)
            if name in flow.changes and (ran_whole or name in unsure):
                changed.add(name)
        doubted = unsure & (flow.doubted | flow.may_bind - flow.binds if ran_whole else flow.doubted) - changed
        if effects_of(execution.source).is_opaque:
            doubted |= {name for name in unsure if self.sights[name].kind not in (Kind.IMPORT, Kind.CODE, Kind.VALUE)}
        changed_first = flow.changes & effects_of(execution.source).used_as_found
        changed |= unsure & _sharers((changed - bound) | (flow.changes & bound), execution.shares)
        changed |= unsure & _sharers(changed_first, execution.former_shares)
        doubted |= unsure & _sharers(doubted, execution.shares)
        return bound, changed | doubted, frozenset(doubted - changed - bound)

    def _next_version(self, name: str, run: Run, execution: Execution, is_bound: bool) -> Version:
        sights = execution.sights or {}
        sight, before = sights.get(name), self.version(name)
        if name in sights and sight is None:
            return Version(None, run.number, run.number)
        is_new_object = is_bound and (name not in sights or self._is_rebound(name, sight))
        content = sight.digest if sight and sight.is_exact else (name, run.number)
        if not is_new_object and name in effects_of(run.source).imports:
            content = before.content
        return Version(content, run.number if is_new_object else before.born, run.number, sight and sight.digest)

    def _as_the_earlier_run(self, run: Run, execution: Execution) -> None:
        """Running a cell again is no change where it comes to the same, even if it ran on its own result."""
        earlier = self.standing_run(run.cell)
        if earlier is None or run.failed or earlier.failed:
            return
        is_same = same_code(earlier.source, run.source)
        repeats = is_same and run.read.keys() == earlier.read.keys()
        now, then = effects_of(run.source).overwrites, effects_of(earlier.source).overwrites
        own = [name for name, version in run.read.items() if version.run == earlier.number and name in earlier.read]
        for name in own:
            keys, old_keys = now.get(name), then.get(name)
            sets_keys_anew = keys is not None and old_keys is not None and old_keys <= keys
            if sets_keys_anew or (is_same and _changed_nothing(run, earlier)):
                run.read[name] = earlier.read[name]
        repeats = repeats and all(version.content == earlier.read[name].content for name, version in run.read.items())
        if repeats and (own or execution.origin.is_replay) and _look_alike(run.wrote, earlier.wrote):
            run.wrote = {name: replace(earlier.wrote[name], run=run.number) for name in run.wrote}


def _differs(run: Run, name: str, now: Version) -> bool:
    return run.previous[name].content != now.content


def _sharers(names: Iterable[str], shares: Mapping[str, set[str]]) -> set[str]:
    return {other for name in names for other in shares.get(name, ())}


def _changed_first(run: Run, flow: Flow) -> frozenset[str]:
    return (flow.changes | flow.doubted) & effects_of(run.source).used_as_found


def _look_alike(these: dict[str, Version], those: dict[str, Version]) -> bool:
    return these.keys() == those.keys() and all(these[name].digest == those[name].digest for name in these)


def _changed_nothing(run: Run, earlier: Run) -> bool:
    """A sample can vouch for a frame that was made anew, but says too little of a change in place."""
    return _look_alike(run.wrote, earlier.wrote) and all(
        now.content == earlier.wrote[name].content or (now.digest is not None and now.born == run.number)
        for name, now in run.wrote.items()
    )
