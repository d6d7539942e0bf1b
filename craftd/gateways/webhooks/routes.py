"""POST /hooks/NAME: admit a request, hand it on, and say what became of it."""

import time
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route as Path

from craftd.config.connections.webhooks import Route, Webhooks
from craftd.core.errors import CraftError
from craftd.core.github import distrust, sender_of, translate
from craftd.core.run import Run
from craftd.gateways.api.names import find_shelf, find_task, find_thread
from craftd.gateways.connections import Link
from craftd.gateways.webhooks.admission import SHORTEST_SECRET, Allowance, fields_of, id_of, proven_body
from craftd.store.database import LedgerError
from craftd.triggers.outside import Backlog, Delivery, Outside

LATER = {"retry-after": "60"}


class Routes:
    def __init__(self, link: Link, settings: Webhooks) -> None:
        self._link = link
        self._engine = link.site.engine
        self._outside = Outside(link.site.engine, link.site.events)
        self._routes = settings.routes
        self._allowances = {name: Allowance(it.per_minute) for name, it in settings.routes.items()}
        self._url = ""
        self._secrets: dict[str, str] = {}
        self._troubles: dict[str, str] = {}  # by route
        for name, route in settings.routes.items():
            try:
                self._secrets[name] = _strong_secret(link, route.secret)
            except CraftError as error:
                self._troubles[name] = f"{error.message} {error.remedy}"

    def application(self) -> Starlette:
        paths = [Path("/hooks/{name}", self._answer, methods=["POST"])]
        return Starlette(routes=paths, exception_handlers={HTTPException: _refusal})

    def announce(self, url: str) -> None:
        self._url = url
        lines = [f"{url}/hooks/{name}" for name in self._routes if name not in self._troubles]
        lines += [f"{url}/hooks/{name}: {trouble}" for name, trouble in self._troubles.items()]
        self._link.report("degraded" if self._troubles else "connected", "\n".join(lines))

    async def _answer(self, request: Request) -> Response:
        name = request.path_params["name"]
        if not (route := self._routes.get(name)):
            raise HTTPException(404, "There is no such route.")
        if name not in self._secrets:
            raise HTTPException(503, "This route is not ready. `craftd status` says why.", LATER)
        body = await proven_body(request, route, self._secrets[name])
        self._allowances[name].spend(time.monotonic())
        delivery = Delivery(name, id_of(request), fields_of(request, body))
        try:
            answer = await self._hand_on(route, delivery, request.headers.get("x-github-event"))
        except Backlog as error:
            raise HTTPException(429, error.message, LATER) from None
        except CraftError as error:
            self._troubles[name] = f"{error.message} {error.remedy}".strip()
            self.announce(self._url)
            passing = isinstance(error, LedgerError) or getattr(error, "passing", False)
            raise HTTPException(
                503 if passing else 422, self._troubles[name], LATER if passing else {}
            ) from None
        if self._troubles.pop(name, None):
            self.announce(self._url)
        return answer

    async def _hand_on(self, route: Route, delivery: Delivery, event: str | None) -> Response:
        await self._engine.catalog.settled()
        if event == "ping":
            return _ignored("GitHub's ping got through.")
        if route.is_githubs:
            return await self._for_github(event, delivery.data)
        if event:
            from craftd.gateways.github.arrivals import checked

            delivery = delivery._replace(actor=await checked(self._engine, sender_of(event, delivery.data)))
        return await (
            self._to_task(route.task, delivery) if route.task else self._to_thread(route.thread, delivery)
        )

    async def _for_github(self, name: str | None, payload: dict[str, Any]) -> Response:
        from craftd.gateways.github.arrivals import pushed

        if not name:
            raise HTTPException(400, "This route takes GitHub's events, named in X-GitHub-Event.")
        if not (event := translate(name, payload)):
            return _ignored("No task can name this event.")
        runs = await pushed(self._link.site, event)
        return _ignored("No task of this repository names this event.") if runs == [] else _taken(runs)

    async def _to_task(self, name: str, delivery: Delivery) -> Response:
        listing = await find_task(self._engine.catalog, name, "/")
        if listing.task and "webhook" not in listing.task.on:
            raise CraftError(f"The task {name} does not take webhooks.", "Add `on: webhook` to it.")
        run = self._outside.start(listing, delivery)
        return _taken([run] if run else None)

    async def _to_thread(self, name: str, delivery: Delivery) -> Response:
        if delivery.actor and (doubt := distrust(delivery.actor)):
            return _ignored(f"{doubt}.")
        repo, _, name = name.rpartition("/")
        place = str(find_shelf(self._engine.catalog, repo, "/").repo.path) if repo else "/"
        thread = await find_thread(self._engine, name, place)
        if repo and thread.repo != place:
            raise CraftError(f"{repo} has no thread {name}.", "`craftd thread list` lists them.")
        return _taken(self._outside.post(thread, delivery))


def _strong_secret(link: Link, name: str) -> str:
    if len(secret := link.secret(name).strip()) < SHORTEST_SECRET:
        raise CraftError(
            f"The secret {name} is shorter than {SHORTEST_SECRET} characters.",
            f"Store a random one with `craftd secret set {name}`.",
        )
    return secret


def _taken(runs: list[Run] | None) -> Response:
    if runs is None:
        return JSONResponse({"status": "duplicate", "runs": []})
    told = [{"id": it.id, "task": it.task, "status": it.status, "reason": it.reason} for it in runs]
    return JSONResponse({"status": "accepted", "runs": told}, 202)


def _ignored(why: str) -> Response:
    return JSONResponse({"status": "ignored", "reason": why, "runs": []})


async def _refusal(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)
