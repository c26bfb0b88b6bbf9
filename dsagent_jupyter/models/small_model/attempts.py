"""How often a small model may try. Shown its failure it copies it, so each attempt starts from the same prompt."""

from collections.abc import Iterator, Sequence

from ...core.messages import Message, estimate_tokens
from ...core.text import one_line
from ...errors import AgentError

MOST_STEPS = 4
MOST_TOKENS = 450
"""No attempt starts once this much code is written: long attempts take minutes, and seldom work."""
TEMPERATURES = (0.5, 0.8, 1.0)
# No comments: they cost as much time as the code.
CODE_GRAMMAR = r'root ::= "```python\n" (" "* [^#` \n] [^`\n]* "\n" "\n"?)+ "```"'


def samplings(steps_tried: int) -> Iterator[dict[str, float]]:
    """For the drafts of the next step. The very first is the model's best guess."""
    for seed, temperature in enumerate(TEMPERATURES, steps_tried * len(TEMPERATURES)):
        yield {"temperature": temperature if seed else 0, "seed": seed}


def are_spent(tried: Sequence[str], tokens_drafted: int) -> bool:
    return len(tried) >= MOST_STEPS or sum(map(estimate_tokens, tried)) + tokens_drafted > MOST_TOKENS


def flaw_of(failure: Message) -> str:
    error = next((line for line in failure.text.splitlines() if not line.startswith("Line ")), "an error")
    return f"it failed with {one_line(error, 120)}"


def given_up(flaw: str) -> AgentError:
    return AgentError(f"The small model wrote no usable code ({flaw}); ask more simply, or use a larger model.")
