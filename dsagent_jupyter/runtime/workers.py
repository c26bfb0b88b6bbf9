"""Whether a request is one turn of the loop, a new workflow, or the rest of one that stopped."""

from dataclasses import replace

from ..agent.context import Window
from ..agent.conversation import Conversation
from ..agent.lifecycle import Worker
from ..agent.loop import Turn
from ..agent.role import ModelKind
from ..agent.task import Task
from ..domain.board import Board
from ..domain.transcript import Transcript
from .settings import Settings


def open_workflow(conversation: Conversation, task: Task, chosen: Settings) -> Board | None:
    """The unfinished one, if this request is to go on with it."""
    may_resume = not task.ask_only and (chosen.share == "samples" or not conversation.shares_values)
    is_asked = conversation.resumes_workflow(task.prompt, task.is_workflow)
    return conversation.workflow if may_resume and is_asked else None


def left_open(conversation: Conversation, resumed: Board | None) -> Board | None:
    """The workflow that had just stopped, if this request is another one."""
    workflow = conversation.workflow
    return workflow if workflow and not (resumed or workflow.is_set_aside) and conversation.unfinished else None


def worker_for(
    conversation: Conversation,
    transcript: Transcript,
    task: Task,
    board: Board | None,
    windows: dict[ModelKind, Window],
) -> Worker:
    if (workflow := conversation.workflow) and not board:
        is_kept = (
            conversation.can_continue and not task.is_workflow and task.shares_values >= conversation.shares_values
        )
        conversation.unfinished = conversation.unfinished if workflow.is_set_aside else ""
        conversation.workflow = replace(workflow, is_set_aside=True) if is_kept else None
    if not (task.is_workflow or board):
        computes = task.role.job == "analyst" and not (task.ask_only or task.cell_to_change or task.is_tidy)
        if computes and (task.second_opinions or task.writes_one_cell):
            from ..strategies.second_opinions import SecondOpinions

            return SecondOpinions(conversation, task, windows[task.role.model])
        return Turn(conversation, task, windows[task.role.model])
    from ..strategies.workflow.run import Workflow

    return Workflow(conversation, transcript, task, windows)
