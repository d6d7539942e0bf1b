"""Notifications to ntfy and Slack. Each target is a channel, so one that is down holds up no other."""

import asyncio
import contextlib

from craftd.config.connections.push import Push, Target
from craftd.core.errors import CraftError
from craftd.gateways.connections import Link, State
from craftd.gateways.push.ntfy import Ntfy
from craftd.gateways.push.service import Service, address
from craftd.gateways.push.slack import Slack
from craftd.gateways.push.webhook import Webhook
from craftd.system.http import token_in

_WORST_FIRST: tuple[State, ...] = ("failed", "degraded", "connected")


async def serve(link: Link, settings: Push) -> None:
    engine, states = link.site.engine, dict[str, tuple[State, str]]()

    def report(target: Target, state: State, detail: str) -> None:
        states[target.name] = state, detail
        worst = min((state for state, _ in states.values()), key=_WORST_FIRST.index)
        link.report(worst, "; ".join(f"{name}: {said}" for name, (_, said) in states.items() if said))

    async with contextlib.AsyncExitStack() as stack:
        for target in settings.targets:
            try:
                webhook = Webhook(target, _service(link, target), engine.profile.settings.retry_delay, report)
            except CraftError as error:
                report(target, "failed", f"{error.message} {error.remedy}")
                continue
            # Neither service has a way to try a URL without posting to it.
            report(target, "connected", "nothing sent yet")
            await stack.enter_async_context(link.site.notifications.carrying(webhook))
            stack.callback(engine.back_online.connect(webhook.appeared.emit))
        await asyncio.Event().wait()


def _service(link: Link, target: Target) -> Service:
    url = address(target.url, link.secret(target.url))
    if target.service == "slack":
        return Slack(url)
    token = target.token and token_in(target.token, link.secret(target.token))
    return Ntfy(target.url, url, {"authorization": f"Bearer {token}"} if token else {})
