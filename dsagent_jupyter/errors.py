"""The error that users see as one plain sentence."""


class AgentError(Exception):
    """Something that the user can put right. The message names the cause and the remedy."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback, and still ends the cell with error status.
        return [str(self)]


class BadArgument(AgentError, ValueError):
    """The fault lies in what the caller passed."""


class WrongArguments(AgentError):
    """It speaks only of what the model sent, so the model may hear it whatever `share` is."""
