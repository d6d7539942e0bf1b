"""What works differently on a runner, or not at all, in words."""

from collections.abc import Iterator, Sequence

from craftd.core.settings import Agent
from craftd.core.task import Task
from craftd.core.text import listed
from craftd.core.window import Window
from craftd.export.events import carries, matter
from craftd.export.steps import LONGEST_RUN


def lost_triggers(task: Task) -> list[str]:
    return [*(["`watch`"] if task.watch else []), *(f"`on: {on}`" for on in task.on if not carries(on))]


def losses(
    task: Task, window: Window | None, agents: Sequence[Agent], followers: Sequence[str]
) -> Iterator[str]:
    """`followers` are the tasks that this one's outcome starts."""
    events = [on for on in task.on if carries(on)]
    emitted = [on.removeprefix("event:") for on in events if on.startswith("event:")]
    github = [on for on in events if on.startswith("github:")]
    said = (
        (lost_triggers(task), f"These will start it nowhere: {', '.join(lost_triggers(task))}."),
        (not (task.schedule or events), "Only a dispatch, by hand or by the API, will start it."),
        (not task.enabled, "It has `enabled: false`, so only a dispatch starts it until that is changed."),
        (followers, f"It will no longer start {', '.join(followers)}."),
        (task.schedule, "GitHub may start a run late or drop it. Nothing catches up or records a miss."),
        (task.schedule, "In a public repository, GitHub turns schedules off after 60 days without activity."),
        (window and events, f"The window {window} binds only the schedule. An event starts it at once."),
        (emitted, f"A repository_dispatch takes the place of `craftd emit` for {', '.join(emitted)}."),
        (github, "Nothing about a fork's pull request or workflow run starts it, whatever `trust` says."),
        (any("workflow_run" in on for on in github), "It follows only the workflows that exist today."),
        (matter(task), "Runs for different events or dispatches may overlap, and so pass `max_pending`."),
        (
            task.goal or task.timeout > LONGEST_RUN * 60,
            f"A job is stopped after {LONGEST_RUN} minutes, and no later one goes on with its work.",
        ),
        (task.hosts, "`hosts` does not apply to the runner."),
        (task.thread and not task.goal, "`thread` does not carry over: each run starts a new conversation."),
        ("last." in task.prompt, "`{{ last.* }}` is empty: a runner remembers no earlier run."),
        (task.if_changed, "`if_changed` never skips: a runner remembers no earlier run."),
        (
            task.workspace != "worktree",
            "What it writes is lost. For a pull request, set `workspace: worktree`.",
        ),
        (task.mcp, f"The MCP servers {', '.join(task.mcp)} are yours, and the runner does not have them."),
        (task.allow, f"`allow` names {', '.join(task.allow)}, which the runner must have."),
        (task.is_agent, "`daily_budget` does not carry over: only the task's `budget` bounds each run."),
        (task.is_agent, "A question takes its default at once. Your own hooks and agent settings stay here."),
        (True, "Whoever can push any branch can read the secrets. In a public repository the log is public."),
        (True, "`craftd pause` and `notify` do not reach GitHub, which tells of failed jobs in its own way."),
    )
    yield from (text for applies, text in said if applies)
    for agent in agents:
        if agent.env:
            yield f"The `env` of the agent {agent.name} is left out: {listed(list(agent.env))}."
        if agent.command:
            yield f"The runner must have {agent.command[0]}, for the agent {agent.name}."
        if agent.base_url:
            yield f"The runner must be able to reach {agent.base_url}, for the agent {agent.name}."
