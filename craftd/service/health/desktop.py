"""Notifications and the tray. Without either the inbox still has everything, so these are only notes."""

import asyncio
import shutil
import sys

from craftd.service.health.check import Check
from craftd.system.bus import BUS, BusError
from craftd.system.packages import install_command
from craftd.system.session import SessionBus
from craftd.system.watch import Watcher

PATIENCE = 5.0  # seconds
NOTIFICATIONS = "org.freedesktop.Notifications"
TRAY_HOST = "org.kde.StatusNotifierWatcher"


async def check_desktop() -> list[Check]:
    if sys.platform == "darwin":
        return [_osascript(), Check("tray", "ok", "the menu bar shows it")]
    try:
        running, startable = await asyncio.wait_for(_bus_names(), PATIENCE)
    except (BusError, TimeoutError):
        return [Check("desktop", "note", "none, so no notifications or tray; `craftd inbox` has it all")]
    return [_notifications(NOTIFICATIONS in (*running, *startable)), _tray(TRAY_HOST in running)]


def _notifications(served: bool) -> Check:
    if served:
        return Check("notifications", "ok", "the desktop has a server for them")
    return Check("notifications", "note", "the desktop has no server for them", install_command("dunst"))


def _tray(hosted: bool) -> Check:
    if hosted:
        return Check("tray", "ok", "the desktop has a tray host")
    extension = install_command("gnome-shell-extension-appindicator")
    fix = f"On GNOME, run `{extension}` and enable it.\nElsewhere, add a status tray to the panel."
    return Check("tray", "note", "the desktop has no tray host, so the icon cannot show", fix)


def _osascript() -> Check:
    if shutil.which("osascript"):
        return Check("notifications", "ok", "macOS shows them as Script Editor's, if its settings allow")
    fix = "Add /usr/bin to your PATH, then run `craftd service install`."
    return Check("notifications", "note", "osascript is not on the PATH", fix)


async def _bus_names() -> tuple[list[str], list[str]]:
    watcher = Watcher(lambda _: None)
    session = SessionBus(watcher, lambda: None)
    try:
        bus = await session.connect()
        running, startable = await bus.call(BUS, "ListNames"), await bus.call(BUS, "ListActivatableNames")
        return running.body[0], startable.body[0]
    finally:
        await session.close()
        watcher.close()
