"""The parts of a running daemon that a gateway may call on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine
from craftd.system.watch import Watcher
from craftd.triggers.events import Events
from craftd.triggers.exports import Exports
from craftd.triggers.files import Files
from craftd.triggers.timetable import Timetable

if TYPE_CHECKING:
    from craftd.gateways.connections import Connections
    from craftd.gateways.notifications import Notifications


@dataclass(frozen=True)
class Site:
    engine: Engine
    dispatcher: Dispatcher
    watcher: Watcher
    timetable: Timetable
    events: Events
    files: Files
    exports: Exports
    notifications: "Notifications"
    connections: "Connections"
    stop: Callable[[], None]
