"""What the side panel asks of the kernel."""

import json
import threading
import uuid
from dataclasses import asdict
from typing import Any

from ...agent import prompts
from ...agent.task import Task
from ...data.variables import describe
from ...domain.execution import CellRun
from ...domain.markdown import quoted
from ...domain.text import as_shown
from ...errors import AgentError
from ...kernels.outputs import MAX_IMAGES, scaled_image
from ...runtime import settings
from ...runtime.memory import FACT, ProjectMemory
from ..notebook_agent import NotebookAgent
from .bridge import PROTOCOL, Caller, Message, caller_of_cell
from .notebook_link import RequestCell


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
            agent.undo()
        case "new":
            session.start_over()
            agent.forget_last_turn()
        case "resume":
            session.resume(fields["id"])
            agent.forget_last_turn()
        case _:
            agent.refresh_panels()


def serve_control(agent: NotebookAgent, message: Message) -> None:
    """On the control thread, so also in the middle of a turn."""
    caller = Caller.of(message, message["content"])
    if caller is None:
        return
    here, fields = agent.conversation_of(caller), caller.fields
    assert here.panel
    answer: Any = None
    problem = ""
    try:
        match fields["op"]:
            case "attach":
                here.panel.send_all()
                if here.link:  # It waits for a reply, which only this thread can deliver.
                    threading.Thread(target=here.link.offer_to, args=(caller.client,), daemon=True).start()
            case "renamed" if here.session.record.revision and agent.busy_with is None:
                here.session.save()
            case "decide":
                here.panel.decide(fields["gate"], fields["action"], fields["text"])
            case "set":
                settings.parse(fields["name"], fields["value"])
                agent.chosen[fields["name"]] = fields["value"]
                agent.refresh_panels()
            case "variables":
                answer = [
                    {"name": name, "summary": describe(v).summary} for name, v in agent.kernel.variables().items()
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
                answer = [{**asdict(summary), "current": summary.id == here.session.record.id} for summary in recent]
    except AgentError as error:
        problem = str(error)
    agent.bridge.tell("answer", to=caller.client, call=fields["call"], answer=answer, problem=problem)


def _memory_after(fields: dict[str, Any], memory: ProjectMemory) -> list[dict[str, Any]]:
    if fields["op"] == "remember":
        memory.remember(fields["text"])
    elif fields["op"] == "forget":
        memory.forget([fields["id"]])
    return [{"id": e.id, "day": e.day, "text": e.text, "is_fact": e.kind == FACT} for e in memory.listed()]


def _ask(agent: NotebookAgent, fields: dict[str, Any]) -> None:
    prompt = fields.get("prompt", "").strip()
    heading, cell = prompt, None
    if about := fields.get("about"):
        cell = CellRun(about["source"], as_shown(about["output"]))
        prompt, heading = prompts.EXPLAIN if fields["ask_only"] else prompts.FIX, "Fix the cell above."
    pasted = [scaled_image(uri.partition(",")[2]) for uri in fields.get("images", ())]
    images = tuple(image for image in pasted if image)
    if len(images) < len(pasted) or len(images) > MAX_IMAGES:
        raise AgentError(f"An image could not be used; paste up to {MAX_IMAGES} PNG or JPEG images.")
    request, is_workflow = None, bool(fields.get("workflow"))
    if not fields["ask_only"]:
        cell_id, after = fields.get("cell") or str(uuid.uuid4()), about and about["id"]
        request = RequestCell(cell_id, "markdown", quoted(heading), after, prompt=heading, workflow=is_workflow)
    task = Task(prompt, images, cell, ask_only=fields["ask_only"], is_workflow=is_workflow)
    agent.run_turn(task, request, None, {}, shows_inline=False)
