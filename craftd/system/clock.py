"""Wall-clock alarms and the machine's time zone. asyncio's own timers stop in suspend and run late."""

import asyncio
import ctypes
import errno
import functools
import logging
import math
import os
import sys
import time
from collections.abc import Callable
from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

log = logging.getLogger(__name__)

ZONE_FILE = Path("/etc/localtime")  # replaced rather than rewritten, so watch its folder
LONGEST_NAP = 5.0  # without timerfd, how late a suspend or a clock step can be noticed
TFD_TIMER_ABSTIME = 1
TFD_TIMER_CANCEL_ON_SET = 2


class Alarm:
    """Rings once at a wall-clock instant. Until then it also rings whenever the clock is stepped."""

    def __init__(self, ring: Callable[[], None]) -> None:
        self._ring = ring
        self._instant: float | None = None
        self._timer: KernelTimer | NappingTimer | None = None

    def set(self, instant: float | None) -> None:
        """Replace the setting with an instant in epoch seconds, or with none."""
        self._instant = instant
        if self._timer is None and instant is not None:
            self._timer = Timer(self._fired)
        if self._timer:
            self._timer.set(instant)

    def close(self) -> None:
        if self._timer:
            self._timer.close()
        self._timer = self._instant = None

    def _fired(self) -> None:
        if self._instant is not None:
            self.set(self._instant if time.time() < self._instant else None)
            self._ring()


class KernelTimer:
    """Linux's timerfd, which Python wraps only from 3.13."""

    def __init__(self, fire: Callable[[], None]) -> None:
        self._fire = fire
        self._loop = asyncio.get_running_loop()
        self._fd = _libc().timerfd_create(time.CLOCK_REALTIME, os.O_NONBLOCK | os.O_CLOEXEC)
        if self._fd < 0:
            raise _last_error()
        self._loop.add_reader(self._fd, self._read)

    def set(self, instant: float | None) -> None:
        setting = (ctypes.c_long * 4)()  # struct itimerspec: an interval, then an instant; zero disarms
        flags = 0
        if instant is not None:
            seconds, fraction = divmod(max(instant, 1), 1)
            setting[2:] = [int(seconds), min(math.ceil(fraction * 1e9), 999_999_999)]
            flags = TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET
        # ECANCELED reports an earlier step, and the timer is set all the same.
        failed = _libc().timerfd_settime(self._fd, flags, setting, None) < 0
        if failed and ctypes.get_errno() != errno.ECANCELED:
            raise _last_error()

    def close(self) -> None:
        self._loop.remove_reader(self._fd)
        os.close(self._fd)

    def _read(self) -> None:
        try:
            os.read(self._fd, 8)
        except BlockingIOError:
            return  # set again since it became readable
        except OSError as error:
            if error.errno != errno.ECANCELED:
                raise
        self._fire()


class NappingTimer:
    """Short sleeps, each followed by a look at the wall clock."""

    def __init__(self, fire: Callable[[], None]) -> None:
        self._fire = fire
        self._nap: asyncio.TimerHandle | None = None

    def set(self, instant: float | None) -> None:
        self.close()
        if instant is not None:
            left = instant - time.time()
            # A sleep overshoots in proportion to its length, so the last one is kept short.
            nap = min(LONGEST_NAP, left * 0.9 if left > 0.05 else left)
            self._nap = asyncio.get_running_loop().call_later(nap, self._look, instant, _wall_offset())

    def close(self) -> None:
        if self._nap:
            self._nap.cancel()

    def _look(self, instant: float, offset: float) -> None:
        if time.time() >= instant or abs(_wall_offset() - offset) > 0.5:
            self._fire()
        else:
            self.set(instant)


Timer: type[KernelTimer | NappingTimer] = KernelTimer if sys.platform == "linux" else NappingTimer


async def sleep_until(instant: float) -> None:
    rung = asyncio.Event()
    alarm = Alarm(rung.set)
    try:
        while time.time() < instant:
            rung.clear()
            alarm.set(instant)
            await rung.wait()
    finally:
        alarm.close()


def since_boot() -> float:
    """Seconds on a clock that nobody can step and that, unlike `time.monotonic`, runs on in suspend."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.clock_gettime(time.CLOCK_MONOTONIC_RAW)


def midnight(day: date) -> float:
    """When that day begins on this machine."""
    return datetime(day.year, day.month, day.day).timestamp()


def next_midnight() -> float:
    return midnight(date.today() + timedelta(days=1))


def zone_named(name: str) -> ZoneInfo:
    """An empty name means the machine's."""
    return ZoneInfo(name) if name else local_zone()


def local_zone() -> ZoneInfo:
    """The machine's zone as of now, for the price of one `stat`."""
    try:
        found = ZONE_FILE.stat()
    except OSError:
        return _load_zone(os.environ.get("TZ"))
    return _load_zone(os.environ.get("TZ"), found.st_ino, found.st_mtime_ns, found.st_size)


@functools.lru_cache(maxsize=1)
def _load_zone(*_version: object) -> ZoneInfo:
    import tzlocal

    time.tzset()  # the C library keeps the old zone too
    try:
        return tzlocal.reload_localzone()
    except (LookupError, ValueError, OSError) as error:
        log.warning("Taking the time zone from %s: %s", ZONE_FILE, error)
    try:
        with ZONE_FILE.open("rb") as file:
            return ZoneInfo.from_file(file, key="local")
    except (ValueError, OSError):
        return ZoneInfo("UTC")


def _wall_offset() -> float:
    return time.time() - time.monotonic()


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _last_error() -> OSError:
    return OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
