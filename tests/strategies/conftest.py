from dataclasses import replace

import pytest

from dsagent_jupyter.models.local import launcher


@pytest.fixture
def small(server, monkeypatch):
    """The scripted server, in the place of the local model."""

    async def serving(endpoint, home, emit):
        return replace(endpoint, url=server.url, key="key")

    monkeypatch.setattr(launcher, "serving", serving)
    monkeypatch.setenv("DSAGENT_MODEL", "local")
    return server
