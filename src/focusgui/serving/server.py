"""An agent behind OpenAI's chat-completions interface."""

import asyncio
import json
import os
import secrets
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cachetools import LRUCache
from PIL import Image
from pydantic import ValidationError

from focusgui.core import limits
from focusgui.core.errors import FocusError, explain, needs
from focusgui.core.observation import REMEMBERED, Observation
from focusgui.serving.chat import Chat, completion
from focusgui.system.network import is_loopback, listen
from focusgui.system.progress import note

with needs("serve"):
    import uvicorn
    from fastapi import Depends, FastAPI, Request, Response
    from fastapi.responses import JSONResponse
    from starlette.exceptions import HTTPException
    from starlette.requests import ClientDisconnect

if TYPE_CHECKING:
    from focusgui.policies.agent import Agent

MAX_BYTES = 64 * 2**20  # of a request
UPLOAD_SECONDS = 60
SCREEN_PIXELS = 2 * limits.PIXELS  # of recent requests are kept in memory
QUEUE = 8  # requests in hand, the running one included
_KINDS = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error", 500: "server_error"}


def serve(
    adapter: str | Path | Agent,
    host: str = "127.0.0.1",
    port: int = 8000,
    api_key: str | None = None,
    queue: int = QUEUE,
    **loading: Any,
) -> None:
    """Answer requests until interrupted. `loading` goes to `Agent.from_pretrained`."""
    api_key = api_key or os.environ.get("FOCUSGUI_API_KEY")
    if not api_key and not is_loopback(host):
        raise FocusError(f"anyone who reaches {host} could use the model; set a key in FOCUSGUI_API_KEY")
    shown = f"[{host}]" if ":" in host else host
    with listen(host, port) as listener:
        from focusgui.policies.agent import Agent

        name = "focusgui" if isinstance(adapter, Agent) else Path(adapter).resolve().name
        agent = adapter if isinstance(adapter, Agent) else Agent.from_pretrained(adapter, **loading)
        note(f"Serving {name} at http://{shown}:{listener.getsockname()[1]}/v1")
        app = create_app(agent, name, api_key, queue)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def create_app(agent: Agent, name: str, api_key: str | None = None, queue: int = QUEUE) -> FastAPI:
    app, worker, in_hand = FastAPI(openapi_url=None), ThreadPoolExecutor(1), 0

    async def authorised(request: Request) -> None:
        given = request.headers.get("authorization", "").removeprefix("Bearer ")
        if api_key and not secrets.compare_digest(given.encode(), api_key.encode()):
            raise HTTPException(401, "the API key is missing or wrong")
        # A web page can reach loopback too, from its own origin or by pointing its name here.
        if not api_key and not (is_loopback(request.url.hostname) and "origin" not in request.headers):
            raise HTTPException(403, "without an API key, only programs on this machine are answered")

    @app.exception_handler(HTTPException)
    @app.exception_handler(Exception)
    async def refuse(_request: Request, error: Exception) -> Response:
        known = error if isinstance(error, HTTPException) else HTTPException(500, "see the server's log")
        kind = _KINDS.get(known.status_code, "invalid_request_error")
        body = {"message": known.detail, "type": kind, "param": None, "code": None}
        return JSONResponse({"error": body}, known.status_code, known.headers)

    @app.get("/health")
    async def health() -> dict[str, object]:
        return {"status": "ok", "requests": in_hand}

    @app.get("/v1/models", dependencies=[Depends(authorised)])
    async def models() -> dict[str, object]:
        model = {"id": name, "object": "model", "created": 0, "owned_by": "focusgui"}
        return {"object": "list", "data": [model]}

    screens = LRUCache[object, Image.Image](SCREEN_PIXELS, lambda image: image.width * image.height)

    def recall(seen: Observation) -> Observation:
        """A request has no earlier screens, but the same run's earlier requests had them."""
        keys = ((seen.goal, seen.history[:length]) for length in reversed(range(len(seen.history))))
        earlier = [screens[key] for key in islice(takewhile(screens.__contains__, keys), REMEMBERED)]
        screens[seen.goal, seen.history] = seen.screenshot
        return replace(seen, earlier=tuple(earlier[::-1]))

    def answer(body: bytearray) -> Response:
        try:
            chat = Chat.model_validate_json(body)
            tool, seen = chat.tool(), chat.observation(agent.backbone.inputs)
            reply = completion(agent.act(recall(seen)), name, tool, bool(chat.stream))
            if chat.stream:
                return Response(
                    f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n", media_type="text/event-stream"
                )
            return JSONResponse(reply)
        except (FocusError, ValidationError) as error:
            raise HTTPException(400, explain(error)) from error

    @app.post("/v1/chat/completions", dependencies=[Depends(authorised)])
    async def complete(request: Request) -> Response:
        nonlocal in_hand
        if in_hand >= queue:
            raise HTTPException(429, f"busy: {queue} requests are in hand; try again", {"Retry-After": "2"})
        in_hand += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(worker, answer, await _body(request))
        finally:
            in_hand -= 1

    return app


async def _body(request: Request) -> bytearray:
    body, too_large = bytearray(), HTTPException(413, f"a request may have {MAX_BYTES // 2**20} MB")
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise too_large
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            async for piece in request.stream():
                body += piece
                if len(body) > MAX_BYTES:
                    raise too_large
    except (TimeoutError, ClientDisconnect) as error:
        raise HTTPException(408, f"the request did not arrive within {UPLOAD_SECONDS} s") from error
    return body
