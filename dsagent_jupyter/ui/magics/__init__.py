"""`%%agent` and `%agent`. The engine is imported on first use, so that loading is quick."""

import threading
from typing import TYPE_CHECKING, Any

from IPython.core.completer import SimpleCompletion, context_matcher
from IPython.core.getipython import get_ipython
from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand

from ...kernels import interrupts, jupyter_private
from ...kernels.state.user_cells import UserCells
from ...servers.mcp.protocol import CANCEL
from ..panel.bridge import Bridge, Caller

if TYPE_CHECKING:
    from ..notebook_agent import NotebookAgent

HELP = """\
Ask in a cell. The agent writes code, runs it on your variables, and answers.

    %%agent
    Which region grew fastest in @sales?

Flags for one request:
    --model M      provider/model, or local
    --hitl MODE    what to approve: none, plan_only, on_error, plan_and_answer, full
    --ask          explain only, run nothing
    --workflow     plan in stages, and have each reviewed and checked
    --out VAR      leave the result in this variable
    --again        ask the model anew, although this cell has been answered
    --allow-risky  delete, overwrite, install or upload without asking

Commands:
    %agent status            the model, the settings and the cost so far
    %agent set KEY VALUE     change a setting
    %agent login [PROVIDER]  store a key, outside the notebook
    %agent doctor            check the installation and the model
    %agent fix               repair your last cell, if it failed
    %agent undo              take back the last request's variables, files and cells
    %agent stale             list the cells whose output no longer follows from the notebook
    %agent tidy [WISH]       reorder, merge and prune the cells, with proof of the same results
    %agent peek NAME|PATH    describe a variable or a data file
    %agent verify            re-run the conversation in a fresh kernel and compare
    %agent export PATH       write it as a notebook that runs by itself
    %agent report PATH       write it as one page for a reader, in HTML
    %agent sent [N]          show the last request (or last N) exactly as sent
    %agent remember TEXT     keep a fact for every conversation in this folder
    %agent memory [WORDS]    list or search what is remembered here
    %agent forget NUMBER     remove one item, or with --all everything
    %agent new               start a new conversation
    %agent sessions          list this folder's conversations
    %agent resume [ID]       go on with one
    %agent rebuild           bring back its missing variables by running its code again"""


@magics_class
class AgentMagics(Magics):
    shell: Any

    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        self._cells = UserCells(shell)
        self._cells.recorder.is_ignored = self._is_void
        self._bridge = Bridge(shell)
        self._agent: NotebookAgent | None = None
        self._lock = threading.Lock()
        jupyter_private.listen(shell, self._on_control, self._busy_with)
        shell.events.register("post_run_cell", self._after_cell)
        shell.input_transformers_post.append(self._skip_if_void)
        shell.Completer.custom_matchers.append(self._complete)
        shell.input_transformers_post.append(_help_if_bare)
        self._forbid_questions = jupyter_private.allow_questions(shell, "agent")
        if hasattr(shell, "kernel"):
            self._bridge.tell({"op": "loaded"})

    def close(self) -> None:
        self._cells.close()
        self.shell.events.unregister("post_run_cell", self._after_cell)
        jupyter_private.listen(self.shell, lambda _: None, lambda: None)
        self.shell.input_transformers_post.remove(self._skip_if_void)
        self.shell.Completer.custom_matchers.remove(self._complete)
        self.shell.input_transformers_post.remove(_help_if_bare)
        self._forbid_questions()
        for kind in ("line", "cell"):
            del self.shell.magics_manager.magics[kind]["agent"]

    @property
    def notebook_agent(self) -> "NotebookAgent":
        from ...kernels.live import LiveKernel
        from ..notebook_agent import NotebookAgent

        with self._lock:
            if self._agent is None:
                self._agent = NotebookAgent(self.shell, LiveKernel(self.shell, cells=self._cells), self._bridge)
        return self._agent

    @no_var_expand
    @line_cell_magic
    @interrupts.whole_imports()
    def agent(self, line: str, cell: str | None = None) -> None:
        from ...agent.task import Task
        from ...notebook import marks
        from . import arguments, commands

        if cell is None:
            words = line.split(maxsplit=1)
            if not words or words[0] in ("help", "--help", "-h"):
                print(HELP)
            else:
                commands.run(self.notebook_agent, words[0], "".join(words[1:]))
            return
        line, mark = marks.split_mark(line)
        flags = arguments.parse_flags(line)
        if flags.help or not cell.strip():
            print(HELP)
        else:
            task = Task(
                cell.strip(),
                ask_only=flags.ask,
                out=flags.out,
                allow_risky=flags.allow_risky,
                is_workflow=flags.workflow,
            )
            self.notebook_agent.ask_from_cell(task, mark, flags.again, model=flags.model, hitl=flags.hitl)

    agent.__doc__ = HELP

    def _on_control(self, message: dict[str, Any]) -> None:
        self._bridge.receive(message, self._serve_control)

    def _serve_control(self, message: dict[str, Any]) -> None:
        caller = Caller.of(message, fields := message["content"])
        if caller and fields["op"] == "stale":
            from ..panel.stale_marks import staleness

            found = staleness(self._cells.recorder, fields["cells"], fields["wants_order"])
            self._bridge.tell({"op": "answer", "call": fields["call"], "answer": found, "problem": ""}, caller.client)
        elif fields.get("op") == CANCEL:
            from ..client_calls import cancellations

            cancellations.cancel(fields["call"])
        elif caller:
            from ..panel.serving import serve_control

            serve_control(self.notebook_agent, caller)

    def _after_cell(self, _: Any) -> None:
        if self._agent:
            self._agent.take_in_side_questions()

    def _busy_with(self) -> dict[str, Any] | None:
        return (self._agent.busy_with if self._agent else None) or self._cells.running_request

    def _is_void(self) -> bool:
        agent = self._agent
        return bool(agent and agent.busy_with is None and agent.is_void(jupyter_private.current_request(self.shell)))

    def _skip_if_void(self, lines: list[str]) -> list[str]:
        return ["pass\n"] if self._is_void() else lines

    @context_matcher(identifier="dsagent_jupyter", priority=100)  # type: ignore[untyped-decorator]
    def _complete(self, context: Any) -> Any:
        lines = context.full_text.split("\n")[: context.cursor_line]
        before_cursor = "\n".join([*lines, context.text_until_cursor])
        if "%agent" in before_cursor:
            from .completion import complete

            if found := complete(before_cursor, self._cells.namespace.variables(), self.shell.execution_count):
                fragment, options = found
                # IPython replaces its own token, which may be shorter or longer than our fragment.
                start = len(fragment) - len(context.token)
                texts = [option[start:] if start >= 0 else context.token[:-start] + option for option in options]
                return {"completions": [SimpleCompletion(text) for text in texts], "suppress": True}
        return {"completions": []}


def install(shell: Any) -> AgentMagics:
    """The panel loads us too, so a later `%load_ext` finds the work done."""
    if "AgentMagics" not in shell.magics_manager.registry:
        shell.register_magics(AgentMagics(shell))
    magics: AgentMagics = shell.magics_manager.registry["AgentMagics"]
    return magics


@interrupts.whole_imports()
def serve_panel() -> None:
    """The lab extension runs this as a silent cell."""
    from ..panel.serving import serve_request

    serve_request(install(get_ipython()).notebook_agent)


def _help_if_bare(lines: list[str]) -> list[str]:
    """IPython refuses a cell magic without a body before we could explain it."""
    is_bare = len(lines) == 1 and lines[0].startswith("get_ipython().run_cell_magic('agent',")
    return [lines[0].replace(", '')\n", ", ' ')\n")] if is_bare else lines
