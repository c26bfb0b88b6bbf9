"""OAuth for an MCP server, which the SDK carries out."""

import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mcp.client import oauth

from ..private_files import private_folder
from .mcp_config import SignIn


def auth_for(url: str, sign_in: SignIn, home: Path, show: Callable[[str], None]) -> Any:
    """`show` gets the address at which the user must agree."""
    if sign_in.needs_nobody:
        return oauth.ClientCredentialsAuth(
            url,
            issuer=sign_in.issuer,
            client_id=sign_in.client_id,
            client_secret=sign_in.client_secret,
            scopes=sign_in.scopes or (),
        )

    async def open_url(address: str) -> None:
        show(address)
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()  # Some browsers block.

    client = None
    if sign_in.client_id:
        secret = sign_in.client_secret or None
        client = oauth.RegisteredClient(issuer=sign_in.issuer, client_id=sign_in.client_id, client_secret=secret)
    settings = oauth.ServerSettings(
        client=client,
        issuer=None if client else sign_in.issuer or None,
        scopes=sign_in.scopes,
        redirect_uri=sign_in.redirect_uri or None,
        allow_fixed_redirect_uri=bool(sign_in.redirect_uri),
    )
    store = oauth.FileOAuthStore(private_folder(home / "mcp-sign-in"), encryption_key=None)
    return oauth.BrowserAuth("dsagent-jupyter", store=store, server_settings={url: settings}, open_url=open_url)
