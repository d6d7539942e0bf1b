"""Agents that have met a usage limit or lost their login. All work on one waits, with one notice."""

import time
from datetime import datetime
from typing import Literal

from craftd.core.backoff import backoff
from craftd.core.signal import Signal
from craftd.core.thread import Hold
from craftd.engine.inbox import Inbox
from craftd.engine.profile import Profile
from craftd.store.ledger import Ledger

LONGEST_BACKOFF = 3600.0
LONGEST_HOLD = 32 * 86_400  # no quota lasts longer, so a later reset has been misread


class Holds:
    def __init__(self, ledger: Ledger, profile: Profile, inbox: Inbox, news: Signal[[]]) -> None:
        self._ledger = ledger
        self._profile = profile
        self._inbox = inbox
        self._news = news

    def active(self) -> dict[str, Hold]:
        return {hold.agent: hold for hold in self._ledger.holds.list() if hold.until > time.time()}

    def hold(self, agent: str, why: Literal["limit", "login"], resets_at: float | None, remedy: str) -> None:
        now, earlier = time.time(), self._ledger.holds.get(agent)
        strikes = earlier.strikes + (earlier.until <= now) if earlier else 0
        if not resets_at or not 0 < resets_at - now <= LONGEST_HOLD:
            resets_at = now + backoff(self._profile.settings.retry_delay * 10, strikes, LONGEST_BACKOFF)
        hold = Hold(agent, why, resets_at, strikes)
        text = f"The login of {agent} was refused, so its work waits. {remedy} Then run `craftd resume`."
        if why == "limit":
            when = datetime.fromtimestamp(hold.until)
            text = f"{agent} is at its usage limit. Its work goes on at {when:%a %H:%M}."
        with self._ledger.transaction():
            self._ledger.holds.put(hold)
            self._inbox.alert(f"agent {agent}", text)

    def lift(self, agent: str | None = None) -> None:
        for hold in self._ledger.holds.list():
            if agent in (None, hold.agent):
                self._ledger.holds.delete(hold.agent)
                self._inbox.withdraw(f"agent {hold.agent}")
                self._news.emit()
