"""Searches the catalogues of all the kernel's connections."""

import time
from contextlib import suppress
from typing import Any

from ...agent.requests import SearchSchema
from ...domain.text import listed
from ..catalogue import wording
from .connections import Connection, connection_of

PATIENCE = 30.0


def search(variables: dict[str, Any], request: SearchSchema) -> tuple[str, bool]:
    """The text, and whether it tells of a failure."""
    found = _connections(variables)
    if not found or request.connection not in ("", *found):
        there = f"The connections are {listed(list(found))}." if found else "The kernel holds no open connection."
        return f"There is no connection `{request.connection}`. {there}" if request.connection else there, True
    # An engine and its connections share a catalogue.
    distinct = {id(each.known): (name, each) for name, each in found.items() if request.connection in ("", name)}
    budget, deadline = request.budget // len(distinct), time.monotonic() + PATIENCE
    parts = []
    for name, connection in distinct.values():
        if request.is_briefing:
            connection.prepare_briefly(request.query)
            text = wording.briefing(connection.catalogue, request.query, request.with_comments, budget)
            parts += [f"Tables of {name} that may bear on the request (search_schema finds others):\n{text}"] * bool(
                text
            )
        else:
            connection.prepare(request.query, deadline)
            text = connection.problem or wording.found(
                connection.catalogue, request.query, request.with_comments, budget
            )
            parts.append(f"In {name}:\n{text}")
    return "\n".join(parts), all(connection.problem for _, connection in distinct.values())


def _connections(variables: dict[str, Any]) -> dict[str, Connection]:
    found = {}
    for name, value in variables.items():
        with suppress(Exception):  # A subclass may break any attribute.
            if (connection := connection_of(value)) and connection.open:
                found[name] = connection
    return found
