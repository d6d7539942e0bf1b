"""The socket's methods. Each public coroutine of a group's class is served as `group.method`."""

import pkgutil
from collections.abc import Iterator, Mapping

from craftd.gateways.site import Site
from craftd.rpc.server import Method, methods_of

GROUPS = {
    "campaign": "campaigns:CampaignMethods",
    "change": "changes:ChangeMethods",
    "chat": "chat:ChatMethods",
    "daemon": "daemon:DaemonMethods",
    "doctor": "doctor:DoctorMethods",
    "export": "exports:ExportMethods",
    "goal": "goals:GoalMethods",
    "history": "history:HistoryMethods",
    "overview": "overview:OverviewMethods",
    "pull": "pulls:PullMethods",
    "repo": "repos:RepoMethods",
    "run": "runs:RunMethods",
    "task": "tasks:TaskMethods",
    "thread": "threads:ThreadMethods",
}


class Group:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.engine = site.engine
        self.dispatcher = site.dispatcher


class Methods(Mapping[str, Method]):
    """A group is loaded when it is first called."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._groups: dict[str, dict[str, Method]] = {}
        self._group("daemon")  # `stop` must still work once an upgrade has replaced the files

    def __getitem__(self, name: str) -> Method:
        return self._group(name.partition(".")[0])[name]

    def __iter__(self) -> Iterator[str]:
        return (name for group in GROUPS for name in self._group(group))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _group(self, name: str) -> dict[str, Method]:
        if name not in self._groups:
            kind: type[Group] = pkgutil.resolve_name(f"{__name__}.{GROUPS[name]}")
            self._groups[name] = methods_of(kind(self._site), f"{name}.")
        return self._groups[name]
