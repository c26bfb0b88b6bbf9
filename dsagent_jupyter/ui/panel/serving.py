"""What the side panel asks of the kernel."""

import json
import threading
import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...agent import prompts
from ...agent.task import Task, tidying
from ...data.variables import describe
from ...domain.answering.markdown import quoted
from ...domain.cells import Pointer
from ...domain.execution import CellRun
from ...domain.text import as_shown, encodable
from ...domain.transcript.entries import NoteEntry, RequestEntry
from ...errors import AgentError
from ...kernels.outputs import MAX_IMAGES, scaled_image
from ...runtime.memory import FACT, ProjectMemory
from ...runtime.session import Session
from .. import reporting
from ..notebook_agent import NotebookAgent
from .asking_aside import ask_aside
from .bridge import Caller, caller_of_cell
from .protocol import PROTOCOL, Conversation, Memory, RequestCell, Variable
from .sign_in import sign_in

FIX_HEADING = "Fix the cell above."


def serve_request(agent: NotebookAgent) -> None:
    """On the main thread, in order with the user's cells: all that runs code or changes the conversation."""
    caller = caller_of_cell(agent.shell)
    if caller is None:
        raise AgentError(
            f"The kernel's dsagent-jupyter (protocol {PROTOCOL}) does not match the lab extension; "
            "install the same version in both environments, then restart the kernel."
        )
    fields, session = caller.fields, agent.conversation_of(caller).session
    match fields["op"]:
        case "ask":
            _ask(agent, fields)
        case "undo":
            agent.undo(shows_inline=False)
        case "report":
            session.transcript.entries.append(NoteEntry(reporting.write(agent)))
            agent.refresh_panels()
        case "new":
            session.start_over()
            agent.refresh_panels()
        case "resume":
            session.resume(fields["id"])
            agent.refresh_panels()
        case _:
            agent.refresh_panels()


def serve_control(agent: NotebookAgent, caller: Caller) -> None:
    """On the control thread, so also in the middle of a turn."""
    here, fields = agent.conversation_of(caller), caller.fields
    assert here.panel

    def reply(answer: Any, problem: str = "") -> None:
        agent.bridge.tell({"op": "answer", "call": fields["call"], "answer": answer, "problem": problem}, caller.client)

    answer: Any = None
    problem = ""
    try:
        match fields["op"]:
            case "attach":
                here.panel.send_all()
                if link := here.working or here.link:  # It waits for a reply, which only this thread can deliver.
                    threading.Thread(target=link.offer_to, args=(caller.client,), daemon=True).start()
            case "renamed" if here.session.record.revision and agent.busy_with is None:
                here.session.save()
            case "decide":
                here.panel.decide(
                    fields["gate"],
                    fields["action"],
                    fields["text"],
                    fields.get("aside", ""),
                    fields.get("declined", ()),
                )
            case "steer":
                answer = here.session.inbox.send(fields["id"], encodable(fields["text"]))
                here.panel.redraw()
            case "unsteer":
                answer = here.session.inbox.take_back(fields["id"])
                here.panel.redraw()
            case "ask_aside":
                task = Task(fields["prompt"].strip(), pointed=_pointers(fields))
                threading.Thread(target=ask_aside, args=(agent, caller, task, reply), daemon=True).start()
                return
            case "files":
                answer = here.session.project.paths(fields["prefix"])
            case "set" | "login":
                if fields["op"] == "set":
                    here.session.choose(fields["name"], fields["value"])
                else:
                    sign_in(here.session, fields["provider"], fields["key"])
                if agent.busy_with is None:
                    here.session.save()
                agent.refresh_panels()
            case "variables":
                answer = [
                    Variable(name=name, summary=describe(v).summary) for name, v in agent.kernel.variables().items()
                ]
            case "sent":
                answer = [
                    json.dumps(request, indent=1, ensure_ascii=False)
                    for request in list(here.session.gateway.sent)[-1:]
                ]
            case "memory" | "remember" | "forget" if here.session.memory:
                answer = _memory_after(fields, here.session.memory)
            case "conversations":
                recent = here.session.store.recent(caller.place)
                answer = [
                    Conversation(
                        id=s.id, title=s.title, path=s.path, updated=s.updated, current=s.id == here.session.record.id
                    )
                    for s in recent
                ]
    except AgentError as error:
        problem = str(error)
    reply(answer, problem)


def _memory_after(fields: dict[str, Any], memory: ProjectMemory) -> list[Memory]:
    if fields["op"] == "remember":
        memory.remember(fields["text"])
    elif fields["op"] == "forget":
        memory.forget([fields["id"]])
    return [{"id": e.id, "day": e.day, "text": e.text, "is_fact": e.kind == FACT} for e in memory.listed()]


def _ask(agent: NotebookAgent, fields: dict[str, Any]) -> None:
    """A new request, or Regenerate: of a request's `cell`, or of an entry that has none here."""
    earlier, about = _earlier_request(agent.session, fields), fields.get("about")
    if earlier and earlier.client and fields.get("prompt", "").strip() in ("", earlier.text):
        raise AgentError(f"These are the steps of {earlier.client}, so ask for them again there.")
    prompt, cell, images = fields.get("prompt", "").strip(), None, _images(fields.get("images", ()))
    if earlier and prompt in ("", earlier.text, FIX_HEADING):
        task = Task(earlier.text, earlier.images, earlier.about, ask_only=earlier.ask, out=earlier.out)
        task = replace(task, pointed=earlier.pointed, is_tidy=earlier.is_tidy)
        task = replace(task, is_workflow=earlier.workflow and not earlier.continues)
    else:
        if about:
            cell = CellRun(about["source"], as_shown(about["output"]), about["id"])
            prompt = prompts.EXPLAIN if fields["ask_only"] else prompts.FIX
        task = Task(prompt, images, cell, ask_only=fields["ask_only"], is_workflow=bool(fields.get("workflow")))
        task = replace(task, pointed=_pointers(fields), in_place=bool(fields.get("in_place") and fields.get("pointed")))
        task = tidying(prompt) if fields.get("tidy") else task
    if not task.prompt:
        raise AgentError("That request is no longer in this conversation; type it again.")
    request, heading = None, FIX_HEADING if task.about else task.prompt
    if not task.ask_only:
        request = RequestCell(
            id=fields.get("cell") or str(uuid.uuid4()),
            kind="markdown",
            source=quoted(heading),
            after=task.about.id if task.about else task.pointed[0].cell if task.in_place else fields.get("after"),
            prompt=heading,
            workflow=task.is_workflow,
        )
    again = bool(fields.get("cell") or earlier)
    agent.run_turn(task, request, {}, again, shows_inline=False, instead_of=earlier.id if earlier else "")


def _earlier_request(session: Session, fields: dict[str, Any]) -> RequestEntry | None:
    cell, entry_id = fields.get("cell"), fields.get("regenerate")
    entries = reversed(session.whole_entries() if cell or entry_id else ())
    requests = (entry for entry in entries if isinstance(entry, RequestEntry))
    return next((request for request in requests if request.id == entry_id or (cell and request.cell == cell)), None)


def _pointers(fields: dict[str, Any]) -> tuple[Pointer, ...]:
    return tuple(Pointer(each["cell"], encodable(each.get("text", ""))[:20_000]) for each in fields.get("pointed", ()))


def _images(uris: Sequence[str]) -> tuple[str, ...]:
    images = tuple(image for uri in uris if (image := scaled_image(uri.partition(",")[2])))
    if len(images) < len(uris) or len(images) > MAX_IMAGES:
        raise AgentError(f"An image could not be used; paste up to {MAX_IMAGES} PNG or JPEG images.")
    return images
