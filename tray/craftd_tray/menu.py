"""The menu, the same on every system."""

import itertools
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from pystray import Menu, MenuItem

from craftd.core.statuses import FINISHED, GOING
from craftd_tray import wording
from craftd_tray.state import Json

INLINE = 5  # runs or goals in the top menu
LONGEST = 20  # rows of a list, which fit on a laptop's screen
RULE = Menu.SEPARATOR


class Actions(Protocol):
    def call(self, method: str, **params: object) -> None: ...

    def review(self, run: str | None) -> None: ...

    def start_daemon(self) -> None: ...

    def dismiss(self) -> None: ...

    def quit(self) -> None: ...


class Item(MenuItem):
    """`key` says, among its siblings, what the item stands for whatever its text becomes."""

    # Plain values in place of pystray's closures, which take megabytes for a thousand items.
    text, enabled, visible, checked, default = "", True, True, None, False

    def __init__(self, text: str, action: Callable[[], None] | Menu | None = None, key: str = "") -> None:
        self.text = self.__name__ = text
        self.key = key or text
        self.enabled = action is not None
        self._action = action

    def __call__(self, icon: object) -> None:
        if self._action is not None and not isinstance(self._action, Menu):
            self._action()


def build(view: Json | None, trouble: str, do: Actions) -> Menu:
    return Menu(
        Item(wording.status(view), key="status"),
        RULE,
        *([*_paragraph(trouble), Item("Dismiss", do.dismiss), RULE] if trouble else []),
        *(_body(view, do) if view else [Item("Start daemon", do.start_daemon)]),
        Item("Quit", do.quit),
    )


def unreadable(error: str, do: Actions) -> Menu:
    """For a daemon that is there but does not give what the menu needs, as after an upgrade."""
    remedy = "If craftd was upgraded, run `craftd stop` and `craftd start`."
    return Menu(*_paragraph(f"{error} {remedy}"), RULE, Item("Quit", do.quit))


def _body(view: Json, do: Actions) -> Iterator[MenuItem]:
    goals = [it for it in view["goals"] if it["status"] not in FINISHED]
    turns = {it["run"] for it in goals}  # these show under their goals
    runs = [_open_run(it, do) for it in view["open"] if it["id"] not in turns]
    yield from _inline([*runs, *_more(view["counts"]["open"] - len(view["open"]))], "More runs")
    yield RULE
    yield from _inline([_goal(it, do) for it in goals], "More goals")
    yield RULE
    yield _submenu("Run task", _repos(view["tasks"], do))
    yield _inbox(view, do)
    yield _submenu("Recent runs", [_reviewed(wording.past_run(it), it["id"], do) for it in view["recent"]])
    yield RULE
    yield Item("Resume all", lambda: do.call("task.resume")) if view["paused"] else _pause_all(do)


def _open_run(run: Json, do: Actions) -> Item:
    items = [
        *_paragraph(run["reason"] or ""),
        Item("Open", lambda: do.review(run["id"])),
        Item("Cancel", lambda: do.call("run.cancel", run=run["id"])),
    ]
    return _submenu(wording.open_run(run), items, run["id"])


def _goal(goal: Json, do: Actions) -> Item:
    verb = "pause" if goal["status"] in GOING else "resume"
    items = [
        Item(wording.progress(goal), key="progress"),
        *_paragraph(goal["reason"] or ""),
        RULE,
        Item(verb.capitalize(), lambda: do.call(f"goal.{verb}", thread=goal["thread"])),
    ]
    if run := goal["run"]:
        items.append(Item("Open this turn", lambda: do.review(run), f"open {run}"))
        items.append(Item("Cancel this turn", lambda: do.call("run.cancel", run=run), f"cancel {run}"))
    return _submenu(wording.goal(goal), items, f"goal {goal['thread']}")


def _repos(tasks: list[Json], do: Actions) -> list[Item]:
    ordered = sorted(tasks, key=lambda it: (it["repo"].casefold(), it["repo"], it["name"].casefold()))
    repos = [
        _submenu(wording.line(repo), _folded([_task(it, do) for it in own]), repo)
        for repo, own in itertools.groupby(ordered, lambda it: it["repo"])
    ]
    return _folded(repos)


def _task(task: Json, do: Actions) -> Item:
    name = f"{task['repo']}/{task['name']}"
    runnable = task["state"] in ("ready", "paused")  # a pause binds triggers, not people
    start = (lambda: do.call("run.start", task=name)) if runnable else None
    return Item(wording.task(task), start, task["name"])


def _inbox(view: Json, do: Actions) -> Item:
    count, items = view["counts"]["inbox"], view["inbox"]
    rows = [
        *(_reviewed(wording.inbox_item(it), it["run"], do) for it in items),
        *_more(count - len(items)),
        RULE,
        Item("Open inbox", lambda: do.review(None)),
    ]
    return _submenu(f"Inbox ({count:,})", rows, "Inbox") if count else Item("Inbox is empty")


def _pause_all(do: Actions) -> Item:
    items = [
        Item("For an hour", lambda: do.call("task.pause", seconds=3600)),
        Item("Until resumed", lambda: do.call("task.pause")),
    ]
    return _submenu("Pause all", items)


def _reviewed(text: str, run: str | None, do: Actions) -> Item:
    return Item(text, lambda: do.review(run), run or text)


def _submenu(text: str, items: Sequence[MenuItem], key: str = "") -> Item:
    return Item(text, Menu(*items) if items else None, key)


def _paragraph(text: str) -> list[Item]:
    return [Item(row) for row in textwrap.wrap(wording.line(text, 240), 60)]


def _more(count: int) -> list[Item]:
    return [Item(f"and {count:,} more", key="more")] if count > 0 else []


def _inline(items: list[Item], overflow: str) -> list[Item]:
    return items if len(items) <= INLINE else [*items[:INLINE], _submenu(overflow, items[INLINE:])]


def _folded(items: list[Item]) -> list[Item]:
    """A long sorted list as ranges of names, like the volumes of a dictionary."""
    if len(items) <= LONGEST:
        return items
    size = LONGEST
    while len(items) > size * LONGEST:
        size *= LONGEST
    volumes = (items[start : start + size] for start in range(0, len(items), size))
    return [
        _submenu(f"{wording.line(it[0].key, 24)} to {wording.line(it[-1].key, 24)}", _folded(it), it[0].key)
        for it in volumes
    ]
