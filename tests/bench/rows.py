"""The table's rows: who is measured by what, and the target."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tests.bench import agents, scheduling, watching
from tests.bench.subjects import Dagu, Floor, Hermes, Ours

COLUMNS = ("craftd", "Floor", "Hermes", "Dagu", "watchexec")


class Target(NamedTuple):
    words: str
    column: str | None = None  # the figure that it is reckoned from
    times: float = 1
    plus: float = 0
    at_least: bool = False

    def limit(self, figures):
        return (figures[self.column] * self.times if self.column else 0) + self.plus

    def is_met(self, figures):
        ours, limit = figures["craftd"], self.limit(figures)
        return ours >= limit if self.at_least else ours <= limit


class Row(NamedTuple):
    title: str
    measures: dict[str, Callable]  # by column. craftd's may give a pair, whose second is the floor
    targets: list[Target]
    wait: str = ""  # measures that mostly sleep, and have the same word here, are taken at once
    alone: tuple[str, ...] = ()  # but for these columns


def schedulers(measure, *args, floor=None):
    kinds = {"craftd": Ours, "Floor": Floor, "Hermes": Hermes, "Dagu": Dagu}
    return {name: partial(measure, kind, *args) for name, kind in kinds.items()} | (
        {"Floor": floor} if floor else {}
    )


def watchers(measure):
    return {"craftd": partial(measure, watching.ours), "watchexec": partial(measure, watching.watchexec)}


def history(title, sample):
    measures = {"craftd": partial(scheduling.with_history, sample)}
    return Row(f"{title} with 100,000 past runs, ms", measures, [Target("Floor + 20%", "Floor", 1.2)])


ROWS = [
    Row(
        "Idle memory, MiB",
        schedulers(scheduling.idle_memory),
        [Target("Hermes / 2", "Hermes", 1 / 2), Target("Dagu", "Dagu")],
        wait="quiet",
    ),
    Row(
        "Idle CPU, ms a minute",
        schedulers(scheduling.idle_cpu),
        [Target("Dagu / 10", "Dagu", 1 / 10)],
        wait="quiet",
    ),
    Row("Start to ready, ms", schedulers(scheduling.start_up), [Target("Hermes / 2", "Hermes", 1 / 2)]),
    Row(
        "One cron job late, ms",
        schedulers(scheduling.lateness, 1, floor=scheduling.spawning),
        [Target("Dagu / 3", "Dagu", 1 / 3)],
        wait="quiet",
        alone=("Floor",),
    ),
    Row(
        "Last of 100 due together late, ms",
        schedulers(scheduling.lateness, 100, floor=partial(scheduling.spawning, 100)),
        [Target("Dagu / 3", "Dagu", 1 / 3)],
        wait="bursts",
        alone=("Floor",),
    ),
    Row("CLI `status`, ms", schedulers(scheduling.status), [Target("3 x floor", "Floor", 3)]),
    Row(
        "CLI `run` to command start, ms",
        schedulers(scheduling.run_to_command),
        [Target("Hermes / 6", "Hermes", 1 / 6)],
    ),
    Row(
        "Recorded runs a second",
        schedulers(scheduling.runs_a_second, floor=lambda: 1000 / scheduling.spawning()),
        [Target("5 x Dagu", "Dagu", 5, at_least=True)],
    ),
    Row(
        "File change to command, beyond the debounce, ms",
        watchers(watching.change_to_command) | {"Floor": scheduling.spawning},
        [Target("", plus=8)],
    ),
    Row(
        "Launch to watching 50,000 files, ms",
        watchers(watching.launch_to_watching) | {"Floor": partial(scheduling.start_up, Floor)},
        [Target("watchexec / 2", "watchexec", 1 / 2)],
    ),
    Row(
        "Saving a task to watching them, ms",
        watchers(watching.launch_to_watching) | {"craftd": watching.save_to_watching},
        [Target("watchexec / 2", "watchexec", 1 / 2)],
    ),
    Row("Watches on their 4,001 ignored folders", watchers(watching.ignored_watches), [Target("")]),
    Row(
        "Trigger to first model request, 5,000 files, ms",
        {"craftd": agents.first_request},
        [Target("Floor + 100", "Floor", plus=100)],
    ),
    Row(
        "Gap between a goal's turns, ms",
        {"craftd": agents.between_turns, "Floor": lambda: 2 * scheduling.spawning()},
        [Target("Floor + 250", "Floor", plus=250)],
    ),
    Row(
        "Campaign of 40 steps beyond its bound, %",
        {"craftd": agents.campaign_excess},
        [Target("", plus=10)],
        wait="quiet",
    ),
    history("CLI `status`", scheduling.command("status")),
    history("CLI `inbox`", scheduling.command("inbox")),
    history("Start to ready", scheduling.restart),
]
