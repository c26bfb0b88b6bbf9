"""Turns a request away before its body is read: for want of the token, or for its size."""

import secrets

from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from . import page

LARGEST_BODY = 5_000_000
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


class Access:
    def __init__(self, app: ASGIApp, token: str, has_page: bool) -> None:
        self._app = RequestBodyLimitMiddleware(app, LARGEST_BODY)  # For a body that does not state its length.
        self._token = token.encode()
        self._has_page = has_page

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(HTTPConnection(scope))
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
        is_page = self._has_page and path == "/"
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            # A link is how a browser is handed the token. Nowhere else is it taken from an address.
            given = request.query_params.get("token", "") if is_page else ""
        if path != "/health" and not secrets.compare_digest(given.strip().encode(), self._token):
            if is_page:  # The page holds no data, and asks for the token.
                return page.response(401, _CHALLENGE)
            detail = "The token is missing or wrong; send the header `Authorization: Bearer TOKEN`."
            return JSONResponse({"detail": detail}, 401, _CHALLENGE)
        length = request.headers.get("content-length", "")
        if length.isdecimal() and int(length) > LARGEST_BODY:
            return JSONResponse({"detail": f"The body is over {LARGEST_BODY:,} bytes; send less."}, 413)
        return None
