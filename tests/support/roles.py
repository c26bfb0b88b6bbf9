"""Scripted replies for the roles of a workflow."""

import json

from .scripted import say


def planned(*stages, criteria=("The total is shown",)):
    listed = [{"title": title, "description": f"Do {title.lower()}."} for title in stages]
    return say(json.dumps({"stages": listed, "success_criteria": list(criteria)}))


def approve(reason="Sound."):
    return say(json.dumps({"reason": reason, "approved": True}))


def turn_down(reason):
    return say(json.dumps({"reason": reason, "approved": False}))


def checked(*evidence):
    """For each criterion: (cell, quote), a file's name, or None if it is not met."""
    findings = [
        {"criterion": number, "met": bool(proof), "reason": "" if proof else "Not yet."}
        | ({"file": proof} if isinstance(proof, str) else dict(zip(("cell", "quote"), proof or (), strict=False)))
        for number, proof in enumerate(evidence, 1)
    ]
    return say(json.dumps({"findings": findings}))


def reflected(*stages):
    return say(json.dumps({"reason": "Considered.", "stages": [{"title": title} for title in stages] or None}))
