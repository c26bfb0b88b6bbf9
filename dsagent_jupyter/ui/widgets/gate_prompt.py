"""An approval gate through `input()`, for front ends where widgets cannot work."""

import string

from ...domain.approvals import Action, Decision, Gate, GateKind
from ...domain.text import as_shown
from ...kernels import interrupts

_LABELS = {
    Action.APPROVE: "[a]pprove",
    Action.EDIT: "[e]dit",
    Action.SKIP: "[s]kip",
    Action.FEEDBACK: "[f]eedback",
    Action.REJECT: "[r]eject",
}
_SYNONYMS = {"y": "a", "yes": "a", "n": "r", "no": "r"}


def ask(gate: Gate) -> Decision | None:
    # The plan and the answer are on screen already.
    if gate.kind in (GateKind.CODE, GateKind.PROVIDER, GateKind.CHANGE, GateKind.ERROR):
        print(as_shown("\n".join([gate.subject, *gate.proof])))
    if gate.first_code:
        print(f"It starts with:\n{gate.first_code}")
    try:
        with interrupts.allowed():
            while True:
                try:
                    return gate.checked(_read_answer(gate) if gate.kind is GateKind.QUESTION else _read_decision(gate))
                except ValueError as problem:
                    print(problem)
    except EOFError:
        return None


def _read_answer(gate: Gate) -> Decision:
    """Options are lettered, since a number may be the answer itself."""
    options = dict(zip(string.ascii_lowercase, gate.options, strict=False))
    listing = "".join(f"\n  {letter}) {option}" for letter, option in options.items())
    text = input(as_shown(f"{gate.question}{listing}\nYour answer (empty lets the agent choose): ")).strip()
    return Decision(Action.FEEDBACK, options.get(text.lower(), text)) if text else Decision(Action.SKIP)


def _read_decision(gate: Gate) -> Decision:
    choices = ", ".join(_LABELS[action] for action in gate.actions)
    word, _, rest = input(f"{as_shown(gate.question)} {choices}: ").strip().partition(" ")
    word = _SYNONYMS.get(word.lower(), word.lower())
    action = next((action for action in gate.actions if word in (action[0], action)), None)
    # "a different column, please" is not an approval.
    if action is None or (rest and action not in (Action.FEEDBACK, Action.REJECT)):
        raise ValueError(f"Type one of: {choices}.")
    if action is Action.FEEDBACK:
        return Decision(action, rest or input("Your feedback: "))
    if action is Action.EDIT:
        print(f"Type the new {gate.kind}, then a line with only a full stop.")
        return Decision(action, "\n".join(iter(lambda: input("... "), ".")))
    return Decision(action, rest)
