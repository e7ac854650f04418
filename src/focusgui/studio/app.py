"""The studio's addresses, and who may use them."""

import json
import secrets
import threading
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Body, FastAPI, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, PlainTextResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from focusgui.core.actions import FORMS, Action
from focusgui.core.errors import FocusError
from focusgui.core.policy import Policy
from focusgui.live.recorder import ENDINGS
from focusgui.report.media import Media
from focusgui.studio import views
from focusgui.studio.job import Job
from focusgui.studio.workshop import Workshop
from focusgui.system.network import is_loopback

MAX_BYTES = 2**20  # of a request
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
}
Text = Annotated[str, Body(embed=True)]
Number = Annotated[int, Body(embed=True)]
Flag = Annotated[bool, Body(embed=True)]


def create_app(shop: Workshop, media: Media, token: str) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        refusal = _refusal(request, token)
        response = PlainTextResponse(refusal[1], refusal[0]) if refusal else await answer(request)
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    @app.exception_handler(FocusError)
    @app.exception_handler(OSError)
    async def explain(_: Request, error: Exception) -> Response:
        return PlainTextResponse(str(error).encode(errors="replace"), 400)

    for routes in (_page(shop, media), _reading(shop, media), _editing(shop), _working(shop)):
        app.include_router(routes, prefix=f"/{token}")
    return app


def _refusal(request: Request, token: str) -> tuple[int, str] | None:
    """Any web page can send a request to loopback, from its own origin or by pointing its name here."""
    headers, own = request.headers, f"http://{request.url.netloc}"
    embedded = (
        headers.get("sec-fetch-site", "none") != "same-origin"
        and headers.get("sec-fetch-dest", "document") != "document"
    )
    if not is_loopback(request.url.hostname) or headers.get("origin", own) != own or embedded:
        return 403, "The studio answers only its own page."
    if not secrets.compare_digest(request.scope["path"].split("/")[1].encode(), token.encode()):
        return 403, "Open the whole address that `focusgui studio` printed. It changes at each start."
    if int(headers.get("content-length", 0)) > MAX_BYTES or "transfer-encoding" in headers:
        return 413, f"A request must state its length, which may be {MAX_BYTES:,} bytes."
    return None


def _json(value: object) -> Response:
    return Response(json.dumps(value), media_type="application/json")


def _page(shop: Workshop, media: Media) -> APIRouter:
    routes, converting, ready = APIRouter(), threading.Lock(), set[str]()
    loader = ChoiceLoader([PackageLoader(f"focusgui.{name}", "page") for name in ("studio", "report")])
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    forms = [{"type": kind, "label": kind.label} | form._asdict() for kind, form in FORMS.items()]

    @routes.get("/")
    def page() -> Response:
        name = shop.recordings.folder.resolve().name
        return HTMLResponse(
            pages.get_template("studio.html").render(name=name, forms=forms).encode(errors="replace")
        )

    @routes.get("/page/{name}.{kind}")
    def part(name: Literal["viewer", "studio", "editor", "bench"], kind: Literal["js", "css"]) -> Response:
        source = loader.get_source(pages, f"{name}.{kind}")[0]
        return Response(source, media_type="text/css" if kind == "css" else "text/javascript")

    @routes.get("/media/{name}")
    def file(name: str) -> Response:
        """Only a name that the page was given leads to a file."""
        if not (job := media.jobs.get(name := f"media/{name}")):
            return PlainTextResponse("There is no such file.", 404)
        with converting:
            if name not in ready:
                job()
                ready.add(name)
        return FileResponse(media.folder / name, headers={"Cache-Control": "private, max-age=3600"})

    return routes


def _reading(shop: Workshop, media: Media) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.get("/episodes")
    def episodes() -> Response:
        listed = [own._asdict() for own in shop.recordings.episodes()]
        return _json({"episodes": listed, "undo": shop.recordings.last_change})

    @routes.get("/episode")
    def episode(name: str) -> Response:
        return _json(views.episode(shop, name, media))

    @routes.get("/runs")
    def runs() -> Response:
        return _json(views.runs(shop))

    @routes.get("/run")
    def run(name: str) -> Response:
        return _json(views.run(shop, name, media))

    @routes.get("/review")
    def review() -> Response:
        return _json(views.review(shop))

    return routes


def _editing(shop: Workshop) -> APIRouter:
    routes, recordings, hide = APIRouter(prefix="/api"), shop.recordings, shop.secrets.hide

    def hidden(action: Action) -> Action:
        return replace(action, text=action.text and hide(action.text))

    @routes.post("/set-goal")
    def set_goal(name: Text, goal: Text, wordings: Text) -> None:
        recordings.set_goal(name, hide(goal), hide(wordings).splitlines())

    @routes.post("/set-action")
    def set_action(name: Text, step: Number, action: Action) -> None:
        recordings.set_action(name, step, hidden(action))

    @routes.post("/delete-step")
    def delete_step(name: Text, step: Number) -> None:
        recordings.delete_step(name, step)

    @routes.post("/delete")
    def delete(name: Text) -> None:
        recordings.delete(name)

    @routes.post("/add-run")
    def add_run(name: Text, step: Number = 0, action: Action | None = None) -> Response:
        return _json(
            recordings.add_run(views.run_folder(shop, name), (step, hidden(action)) if action else None)
        )

    @routes.post("/undo")
    def undo() -> Response:
        return _json(recordings.undo())

    return routes


def _working(shop: Workshop) -> APIRouter:
    routes = APIRouter(prefix="/api")

    def job() -> Job:
        if shop.job is None:
            raise FocusError("nothing is going on")
        return shop.job

    @routes.get("/bench")
    def bench() -> Response:
        adapter = (
            "the given agent" if isinstance(shop.adapter, Policy) else shop.adapter and str(shop.adapter)
        )
        return _json(
            {"device": bool(shop.device), "adapter": adapter, "job": shop.job and shop.job.describe()}
        )

    @routes.post("/start")
    def start(
        kind: Annotated[Literal["record", "try", "train", "review"], Body()],
        goal: Text,
        afresh: Flag,
        careful: Flag,
    ) -> None:
        record = partial(shop.record, goal=goal.strip(), afresh=afresh)
        attempt = partial(shop.attempt, goal=goal.strip(), afresh=afresh, careful=careful)
        shop.start(kind, record if kind == "record" else attempt if kind == "try" else getattr(shop, kind))

    @routes.post("/answer")
    def answer(
        question: Number, word: Annotated[Literal["done", "impossible", "discard", "resume"], Body()]
    ) -> None:
        job().answer(question, "resume" if word == "resume" else ENDINGS[word])

    @routes.post("/step-in")
    def step_in() -> None:
        job().stepping_in = True

    @routes.post("/stop")
    def stop() -> None:
        job().stop()

    return routes
