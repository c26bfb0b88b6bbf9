"""A data-science agent that lives in Jupyter. Start with `%load_ext dsagent_jupyter`."""

from typing import Any

__version__ = "0.1.0"


def load_ipython_extension(shell: Any) -> None:
    from .ui.magics import install

    install(shell)


def unload_ipython_extension(shell: Any) -> None:
    shell.magics_manager.registry.pop("AgentMagics").close()
