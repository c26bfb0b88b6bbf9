"""A line magic whose words may end in a question mark, which IPython takes for a request for help."""

import re
from collections.abc import Callable
from typing import Any

from IPython.core import inputtransformer2


def allow_questions(shell: Any, magic: str) -> Callable[[], None]:
    """Returns what takes the rule out again."""
    rules = getattr(shell.input_transformer_manager, "token_transformers", None)
    escaped: Any = getattr(inputtransformer2, "EscapedCommand", None)
    if rules is None or escaped is None:
        return lambda: None
    with_words = re.compile(rf"%{magic}\s+[^\s?]")

    class Command(escaped):  # type: ignore[misc]
        priority = 0

        @classmethod
        def find(cls, tokens_by_line: Any) -> Any:
            for tokens in tokens_by_line:
                first = next((token for token in tokens if token.string.strip()), None)
                if first and first.string == "%" and with_words.match(first.line[first.start[1] :]):
                    return cls(first.start)
            return None

    rules.append(Command)
    return lambda: rules.remove(Command)
