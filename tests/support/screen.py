"""A notebook on a real kernel with no browser: it answers the kernel as the lab extension does, many times faster."""

import re
import uuid
from dataclasses import asdict, dataclass

from dsagent_jupyter.ui.panel.protocol import COMM_ID, PROTOCOL, REQUEST_TYPE, REVISION, SERVE_PANEL


@dataclass
class Cell:
    id: str
    source: str
    kind: str = "code"
    output: str = ""
    role: str = ""
    request: str = ""
    written: str | None = None
    """Its source as the agent left it; None once it is the user's."""
    count: int | None = None
    bundles: tuple = ()


class Screen:
    def __init__(self, kernel, *sources):
        self.kernel, self.id = kernel, uuid.uuid4().hex
        self.cells = [Cell(uuid.uuid4().hex, source) for source in sources]
        self.gates, self.decision, self.declined = [], "approve", ()
        self.last_gate, self.panel, self.entries, self.answers = None, None, {}, {}
        self.at_gate = self.meanwhile = lambda: None
        """What the user does before deciding, and whenever the panel is redrawn."""
        self.is_attended = False
        self._batch = ()

    @property
    def sources(self):
        return [cell.source for cell in self.cells]

    def cell(self, cell_id):
        return next((cell for cell in self.cells if cell.id == cell_id), None)

    def insert(self, index, source):
        self.cells.insert(index, Cell(uuid.uuid4().hex, source))

    def set_source(self, index, source):
        self.cells[index].source = source

    def delete(self, index):
        del self.cells[index]

    def move(self, index, to):
        self.cells.insert(to, self.cells.pop(index))

    def run_cell(self, index, again=False):
        return self._run(self.cells[index], again)

    def add_and_run(self, source):
        self.insert(len(self.cells), source)
        return self.run_cell(-1)

    def run_all(self):
        """Whether it reached the end."""
        self._batch = [cell for cell in self.cells if cell.kind == "code"]
        passed = all(self._run(cell) for cell in self._batch if cell in self.cells)
        self._batch = ()
        return passed

    def ask(self, prompt, **fields):
        return self._panel(op="ask", prompt=prompt, **{"ask_only": False, **fields})

    def undo(self):
        return self._panel(op="undo")

    def regenerate(self, index):
        cell = self.cells[index]
        return self.run_cell(index, True) if cell.kind == "code" else self.ask(cell.source[2:], cell=cell.id)

    def magic(self, line):
        return self._execute(line, {"cellId": "elsewhere", "dsagent_caller": self._signature()})[1]

    def value(self, expression):
        return self._execute(f"print(repr({expression}))", {}, silent=True)[1].strip()

    def control(self, op, **fields):
        """Its answer arrives in `answers`."""
        self._send(self._signature() | {"op": op, "call": op, **fields})

    def notes(self):
        return [entry["text"] for entry in self.entries.values() if entry["kind"] == "note"]

    def stale_reasons(self):
        return self._call("stale", cells=self._described(), wants_order=False)["reasons"]

    def run_stale(self):
        for cell_id in self._call("stale", cells=self._described(), wants_order=True)["to_run"]:
            self._run(self.cell(cell_id))

    def _run(self, cell, again=False):
        ok, cell.output = self._execute(
            cell.source, {"cellId": cell.id, "dsagent_caller": self._signature(cell.id, again)}
        )
        return ok

    def _panel(self, **fields):
        """The problem, if there was one."""
        caller = self._signature(fields.get("cell")) | fields
        return self._execute(SERVE_PANEL, {"dsagent_caller": caller}, silent=True)[1]

    def _signature(self, cell_id=None, again=False):
        turn = [cell for cell in self.cells if cell_id and cell.request == cell_id]
        place = {
            "protocol": PROTOCOL,
            "revision": REVISION,
            "notebook": self.id,
            "path": f"{self.id}.ipynb",
            "session": self.id,
        }
        replaces = [cell.id for cell in turn if cell.written == cell.source]
        return place | {"replaces": replaces, "turn_cells": [cell.id for cell in turn], "again": again}

    def _send(self, content):
        client = self.kernel.client
        client.control_channel.send(client.session.msg(REQUEST_TYPE, content))

    def _call(self, op, **fields):
        self.control(op, **fields)
        while (data := self.kernel.client.get_iopub_msg(timeout=30)["content"].get("data", {})).get("call") != op:
            pass
        return data["answer"]

    def _execute(self, code, metadata, silent=False):
        client, output = self.kernel.client, ""
        content = {
            "code": code,
            "silent": silent,
            "store_history": not silent,
            "allow_stdin": silent or self.is_attended,
        }
        request = client.session.msg("execute_request", content | {"stop_on_error": False}, metadata=metadata)
        client.shell_channel.send(request)
        while True:
            message = client.get_iopub_msg(timeout=60)
            content, is_ours = message["content"], message["parent_header"].get("msg_id") == request["msg_id"]
            if content.get("comm_id") == COMM_ID:
                self._hear(content["data"])
            elif is_ours and content.get("execution_state") == "idle":
                reply = client.get_shell_msg(timeout=30)["content"]
                error = "" if reply["status"] == "ok" else f"{reply['ename']}: {reply['evalue']}"
                return not error, output + error
            elif is_ours and message["msg_type"] == "stream":
                output += content["text"]

    def _hear(self, data):
        if data["op"] == "answer":
            self.answers[data["call"]] = data["answer"]
        if data["op"] == "panel":
            self.panel = data
            self.entries |= {entry["position"]: entry for entry in data["entries"]}
            self.meanwhile()
        if data["op"] == "panel" and (gate := data["gate"]) and gate != self.last_gate:
            self.gates.append(gate["question"])
            self.last_gate = gate
            self.at_gate()
            action, _, text = self.decision.partition(" ")
            decision = {"op": "decide", "call": "", "gate": gate["id"], "action": action, "text": text}
            self._send(self._signature() | decision | {"declined": self.declined})
        answer = self._perform(data) or {}
        if data.get("reply_to"):
            self._send({"reply_to": data["reply_to"], **answer})

    def _described(self):
        return [
            {"id": c.id, "kind": c.kind, "source": c.source, "is_request": c.role == "request", "output": c.output}
            | {"count": c.count, "bundles": c.bundles}
            for c in self.cells
        ]

    def _perform(self, data):
        match data:
            case {"op": "cells" | "read"}:
                return {"cells": [c for c in self._described() if c["id"] in data.get("ids", [c["id"]])]}
            case {"op": "batch"}:
                return {"is_in_batch": len(self._batch) > 1}
            case {"op": "edit", "id": cell_id, "before": before, "after": after}:
                if applied := bool((cell := self.cell(cell_id)) and cell.source == before):
                    cell.source = after
                return {"applied": applied}
            case {"op": "delete", "id": cell_id, "before": before}:
                if applied := bool((cell := self.cell(cell_id)) and cell.source == before):
                    self.cells.remove(cell)
                return {"applied": applied, "saved": asdict(cell) if applied else None}
            case {"op": "insert" | "move", "id": cell_id, "below": below}:
                if (below and not self.cell(below)) or (data["op"] == "move") != bool(cell := self.cell(cell_id)):
                    return {"applied": False}
                cell = cell or Cell(**data["saved"] or {"id": cell_id, "source": data["source"], "kind": data["kind"]})
                self.cells = [other for other in self.cells if other is not cell]
                self.cells.insert(self.cells.index(self.cell(below)) + 1 if below else 0, cell)
                return {"applied": True}
            case {"op": "put", "cell": {"role": "run"} as put}:
                self.cell(put["id"]).output = "".join(output.get("text", "") for output in put.get("outputs", ()))
            case {"op": "begin", "request": request, "replaces": replaces}:
                self.cells = [cell for cell in self.cells if cell.id not in replaces]
                if not self.cell(request["id"]):
                    above = self.cell(request.get("after"))
                    place = self.cells.index(above) + 1 if above else len(self.cells)
                    self.cells.insert(place, Cell(request["id"], request["source"], request["kind"]))
                (cell := self.cell(request["id"])).role = "request"
                if "mark" in request:
                    line, _, rest = cell.source.partition("\n")
                    cell.source = re.sub(r" (--again|#\w+:\w+)", "", line) + f" #unfinished:{request['mark']}\n{rest}"
                cell.written = cell.source
            case {"op": "mark", "id": cell_id, "state": state} if cell := self.cell(cell_id):
                cell.source = re.sub(r"#\w+:", f"#{state}:", cell.source, count=1)
            case {"op": "put", "cell": {"id": cell_id, "removed": True}}:
                self.cells = [cell for cell in self.cells if cell.id != cell_id or cell.written != cell.source]
            case {"op": "put", "cell": put}:
                if not self.cell(put["id"]):
                    above = [cell for other in [put["request"], *put["after"]] if (cell := self.cell(other))][-1]
                    kind = "code" if put["role"] in ("step", "failed") or put.get("is_code") else "markdown"
                    self.cells.insert(self.cells.index(above) + 1, Cell(put["id"], "", kind, request=put["request"]))
                cell = self.cell(put["id"])
                cell.source, cell.role = put["source"], put["role"]
                cell.written = None if put.get("edited") else cell.source
                cell.output = "".join(output.get("text", "") for output in put.get("outputs", ()))
        return None
