"""OAuth and SSE, against the SDK's own server with an authorization server of ours in front."""

import json
import socket
import threading
import webbrowser
from urllib.parse import urlencode

import httpx2
import pytest
import uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse

from dsagent_jupyter.domain.events import EventType

from ..support.clouds import only_loopback
from ..support.scripted import call, say
from . import shop_server


class Guarded:
    def __init__(self, url):
        self.url, self.grants = url, []
        self.http, self.sse = shop_server.server.streamable_http_app(), shop_server.server.sse_app()

    async def __call__(self, scope, receive, send):
        response = await self.answer(Request(scope, receive)) if scope["type"] == "http" else None
        await (response or (self.http if scope.get("path", "/mcp") == "/mcp" else self.sse))(scope, receive, send)

    async def answer(self, request):
        start, _, resource = request.url.path.partition("/.well-known/oauth-protected-resource")
        match start:
            case "":
                return JSONResponse({"resource": self.url + resource, "authorization_servers": [self.url]})
            case "/.well-known/oauth-authorization-server":
                routes = {"authorization": "authorize", "token": "token", "registration": "register"}
                found = {f"{name}_endpoint": f"{self.url}/{path}" for name, path in routes.items()}
                abilities = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
                return JSONResponse({"issuer": self.url, **found, **abilities})
            case "/register":
                return JSONResponse({**await request.json(), "client_id": "registered"}, 201)
            case "/authorize":
                back = urlencode({"code": "agreed", "state": request.query_params["state"]})
                return RedirectResponse(f"{request.query_params['redirect_uri']}?{back}")
            case "/token":
                self.grants.append((await request.form())["grant_type"])
                return JSONResponse({"access_token": "ours", "token_type": "Bearer", "expires_in": 3600})
        if request.headers.get("authorization") != "Bearer ours":
            return JSONResponse({}, 401, {"WWW-Authenticate": "Bearer"})
        return None


@pytest.fixture(scope="module")
def shop():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        app = Guarded(f"http://127.0.0.1:{listener.getsockname()[1]}")
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, interface="asgi3", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        yield app
        server.should_exit = True
        thread.join(9)


@pytest.fixture
def ask(agent, model, shop, tmp_path, monkeypatch):
    refused = only_loopback(monkeypatch)
    monkeypatch.setattr(webbrowser, "open", lambda address: httpx2.get(address, follow_redirects=True))
    shop.grants.clear()

    def ask(path, **entry):
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"shop": {"url": shop.url + path, **entry}}}))
        model.script(call("stock", {"item": "tea"}), say("Done."))
        turn = agent.ask(mcp_config=tmp_path / "mcp.json")
        agent.session.toolbox.close()
        return turn

    yield ask
    assert not refused


@pytest.mark.parametrize("path", ["/mcp", "/sse"])
def test_the_user_signs_in_once_in_the_browser(ask, model, shop, home, path):
    first, second = ask(path, oauth=True), ask(path, oauth=True)
    assert "Sign in to the MCP server shop at http://127.0.0.1" in first.of(EventType.PROGRESS)[0].message
    assert not second.of(EventType.PROGRESS) and shop.grants == ["authorization_code"]
    assert [result[:3] for result in model.requests[-1].results] == ["333", "333"]
    assert not (home / "mcp-sign-in").stat().st_mode & 0o077


def test_a_program_signs_in_with_its_own_credentials(ask, model, shop):
    ask("/mcp", oauth={"grant": "client_credentials", "issuer": shop.url, "client_id": "a", "client_secret": "b"})
    assert shop.grants == ["client_credentials"] and model.requests[-1].results[0].startswith("333")


def test_a_server_that_wants_a_sign_in_says_so(ask):
    assert "`oauth: true`" in ask("/mcp").of(EventType.NOTICE)[-1].message
