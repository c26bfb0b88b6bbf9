"""The report of a notebook that is open: from the screen, or else from the conversation."""

from pathlib import Path

from ..errors import AgentError
from ..notebook.file import as_notebook
from ..runtime.reproducing.reproduction import reproduction
from .notebook_agent import NotebookAgent


def write(agent: NotebookAgent, path: str = "") -> str:
    """Without a path, under the notebook's name. Returns what to tell the user."""
    from ..notebook.report import write_report

    session, link = agent.session, agent.link()
    notebook = (link and link.as_saved()) or as_notebook(reproduction(session).needed())
    if not notebook["cells"]:
        raise AgentError("This conversation is empty, so there is nothing to report; ask something first.")
    name = Path(session.record.place.path or path).stem
    target = Path(path or f"{name}.html").expanduser().absolute()
    write_report(notebook, target, session.redaction(), name)
    return f"Wrote the report to {path or target.name}."
