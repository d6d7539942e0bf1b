"""The connection that listens for webhooks."""

import asyncio
import os

from craftd.config.connections.webhooks import Webhooks
from craftd.core.errors import CraftError
from craftd.gateways.connections import Link
from craftd.gateways.webhooks.listener import Listener
from craftd.gateways.webhooks.routes import Routes


async def serve(link: Link, settings: Webhooks) -> None:
    routes = Routes(link, settings)
    listener = Listener(routes.application(), settings.timeout)
    try:
        url = await listener.open(settings.host, settings.port)
    except OSError as error:
        message = f"Cannot listen on {settings.host} port {settings.port}: {os.strerror(error.errno or 0)}."
        raise CraftError(message, "Set another `port` or `host` under [webhooks].") from error
    try:
        routes.announce(url)
        await asyncio.Event().wait()
    finally:
        listener.close()
