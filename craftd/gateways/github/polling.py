"""Ask GitHub for the events that tasks name, for a machine that no webhook can reach or that was asleep."""

import time
from contextlib import closing

from craftd.config.connections.github import GitHub
from craftd.gateways.connections import Link
from craftd.gateways.github import feeds
from craftd.gateways.github.arrivals import ask_about, audiences, deliver
from craftd.gateways.github.client import Client, GitHubError
from craftd.gateways.site import Site
from craftd.system.waker import Waker

GRACE = 10  # polls that a bookmark outlives its task, whose file may only be half edited


async def poll(link: Link, settings: GitHub, client: Client) -> None:
    poller = _Poller(link.site, settings, client)
    with closing(Waker(link.site.events.changed)) as waker:
        while True:
            await waker.sleep(until=await poller.round())


class _Poller:
    def __init__(self, site: Site, settings: GitHub, client: Client) -> None:
        self._site = site
        self._settings = settings
        self._client = client
        self._inbox = site.engine.inbox
        self._bookmarks = site.engine.ledger.bookmarks
        self._due = {(it.repository, it.feed): 0.0 for it in self._bookmarks.list()}
        self._lapsed: dict[tuple[str, str], float] = {}  # since when no task has wanted a list
        self._troubles: dict[str, str] = {}

    async def round(self) -> float | None:
        """Read the lists that are due, and say when the next one is."""
        known = await audiences(self._site, self._settings)
        wanted = {
            (repository, feeds.feed_of(name))
            for repository, audience in known.items()
            for names in audience.values()
            for name in names
        }
        now, waits = time.time(), {}
        self._lapsed = {key: self._lapsed.get(key, now) for key in self._due.keys() - wanted}
        for key in sorted(it for it in wanted | self._due.keys() if self._due.get(it, 0) <= now):
            if key in wanted:
                waits[key] = await self._look(*key, known[key[0]])
            elif now < self._lapsed[key] + GRACE * self._settings.poll:
                waits[key] = 0
            else:  # or a task that came back next month would be given the month's events
                self._bookmarks.delete(key)
                self._tell(*key, "")
                del self._due[key]
        now = time.time()
        self._due |= {key: now + max(wait, self._settings.poll) for key, wait in waits.items()}
        # Nothing tells of a new `origin`, or of a git that answers again.
        is_awaited = any(map(self._site.events.from_github, self._site.engine.catalog.shelves))
        return min(self._due.values(), default=now + self._settings.poll if is_awaited else None)

    async def _look(self, repository: str, feed: str, audience: dict[str, set[str]]) -> float:
        """The bookmark moves last. If craftd dies before that, receipts keep a second reading harmless."""
        client, mark = self._client, self._bookmarks.get((repository, feed))
        wanted = {name for names in audience.values() for name in names}
        try:
            reading = await feeds.read(client, repository, feed, mark)
            for item in reading.news:
                if event := await feeds.event_of(client, repository, feed, item, wanted):
                    deliver(self._site, audience, event, await ask_about(client, event.actor))
        except GitHubError as error:
            if not error.passing:  # those that pass are in `status`
                self._tell(repository, feed, f"craftd cannot poll {repository} for events. {error}")
            return error.retry_at - time.time()
        if reading.bookmark != mark:
            self._bookmarks.put(reading.bookmark)
        self._tell(repository, feed, "")
        if reading.gap:
            path = feeds.FEEDS[feed].path
            text = f"So much happened in {repository}/{path} that the oldest of it started no task."
            self._inbox.alert(f"github gap {repository}", text)
        return reading.interval

    def _tell(self, repository: str, feed: str, trouble: str) -> None:
        key = f"github poll {repository} {feed}"
        if self._troubles.get(key) != trouble:
            self._troubles[key] = trouble
            self._inbox.alert(key, trouble) if trouble else self._inbox.withdraw(key)
