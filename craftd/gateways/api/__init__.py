"""The socket's methods. Each public method of these classes is served as `group.method`."""

from collections.abc import Callable

from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine
from craftd.gateways.api.campaigns import CampaignMethods
from craftd.gateways.api.changes import ChangeMethods
from craftd.gateways.api.chat import ChatMethods
from craftd.gateways.api.daemon import DaemonMethods
from craftd.gateways.api.doctor import DoctorMethods
from craftd.gateways.api.goals import GoalMethods
from craftd.gateways.api.history import HistoryMethods
from craftd.gateways.api.overview import OverviewMethods
from craftd.gateways.api.pulls import PullMethods
from craftd.gateways.api.repos import RepoMethods
from craftd.gateways.api.runs import RunMethods
from craftd.gateways.api.tasks import TaskMethods
from craftd.gateways.api.threads import ThreadMethods
from craftd.gateways.connections import Connections
from craftd.rpc.server import Method, methods_of
from craftd.system.watch import Watcher
from craftd.triggers.events import Events
from craftd.triggers.exports import Exports
from craftd.triggers.files import Files
from craftd.triggers.timetable import Timetable


def methods(
    engine: Engine,
    dispatcher: Dispatcher,
    timetable: Timetable,
    events: Events,
    files: Files,
    exports: Exports,
    watcher: Watcher,
    connections: Connections,
    stop: Callable[[], None],
) -> dict[str, Method]:
    tasks = TaskMethods(engine, dispatcher, timetable, files)
    groups = {
        "daemon": DaemonMethods(engine, dispatcher, timetable, events, connections, stop),
        "doctor": DoctorMethods(engine, watcher),
        "repo": RepoMethods(engine, dispatcher, files),
        "task": tasks,
        "overview": OverviewMethods(engine, dispatcher, tasks),
        "history": HistoryMethods(engine, tasks),
        "run": RunMethods(engine, dispatcher),
        "change": ChangeMethods(engine, dispatcher),
        "goal": GoalMethods(engine, dispatcher),
        "campaign": CampaignMethods(engine, dispatcher),
        "pull": PullMethods(engine),
        "export": exports,
        "chat": ChatMethods(engine, connections),
        "thread": ThreadMethods(engine, dispatcher),
    }
    return {
        name: it for group, owner in groups.items() for name, it in methods_of(owner, f"{group}.").items()
    }
