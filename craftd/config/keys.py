"""Every key of a task. Parsing, near-miss errors, the JSON Schema and the reference all come from here.

To add a key, add a row and a field of the same name to Task, then run `python -m craftd.config.schema docs`.
"""

from craftd.config import values as v
from craftd.config.table import Key, Table

KEYS = (
    Key("title", v.PROSE, "A line to show in lists and notifications", "the name"),
    Key("description", v.PROSE, "A longer note for people", mistakes=("desc",)),
    Key(
        "enabled",
        v.FLAG,
        "`false` turns the task's triggers off",
        "`true`",
        mistakes=("disabled", "paused", "active"),
    ),
    Key(
        "schedule",
        v.SCHEDULES,
        "When to run: one schedule or a list",
        "manual",
        aliases=("cron",),
        mistakes=("every", "interval", "at", "rrule", "frequency"),
    ),
    Key(
        "timezone",
        v.ZONE,
        "IANA zone of the schedule and the window",
        "the machine's",
        inherit="all",
        aliases=("tz",),
        mistakes=("zone",),
    ),
    Key(
        "catch_up",
        v.choice("once", "skip"),
        "After missed slots, run `once` or `skip` them",
        "`once`",
        inherit="all",
    ),
    Key(
        "window",
        v.WINDOW,
        "Hours in which automatic runs may start, such as `22:00-07:00`, or `always`",
        inherit="all",
    ),
    Key("hosts", v.WORDS, "Machines on which the triggers fire", "all", inherit="all"),
    Key("watch", v.GLOBS, "Globs of the files whose change starts a run", mistakes=("paths", "files")),
    Key(
        "debounce", v.DELAY, "Quiet time after a file change", "`30s`; `50ms` for shell tasks", inherit="all"
    ),
    Key("on", v.EVENTS, "Events that start a run", mistakes=("trigger", "triggers", "event", "events")),
    Key(
        "trust",
        v.WORDS,
        "Whose GitHub events start a run, besides collaborators': logins, or `anyone`",
        inherit="all",
    ),
    Key("when", v.COMMAND, "Command that must succeed for the run to go on", mistakes=("if", "gate")),
    Key("unless", v.COMMAND, "Command that must fail for the run to go on"),
    Key(
        "context",
        v.COMMAND,
        "Command run outside the sandbox, whose output the agent gets as data",
        agent_only=True,
    ),
    Key(
        "if_changed",
        v.FLAG_OR_GLOBS,
        "`true` or globs: skip while these files are as the last good run saw them",
    ),
    Key(
        "max_pending",
        v.count(1),
        "Skip while this many of the task's changes wait for review",
        "`3`",
        inherit="all",
    ),
    Key(
        "run",
        v.COMMAND,
        "Shell command, which makes this a shell task",
        mistakes=("command", "cmd", "script"),
    ),
    Key(
        "agent",
        v.WORDS,
        "The agent, or a list to try in order",
        "the user's",
        inherit="agent",
        agent_only=True,
    ),
    Key("model", v.TEXT, "The model, as the agent names it", "the agent's", inherit="agent", agent_only=True),
    Key(
        "effort",
        v.TEXT,
        "Reasoning effort, as the agent names it",
        "the agent's",
        inherit="agent",
        agent_only=True,
    ),
    Key("mcp", v.WORDS, "Which of your MCP servers the agent gets", "none", inherit="agent", agent_only=True),
    Key("thread", v.TEXT, "A thread that every run continues, or that a shell task posts to", "a new one"),
    Key("goal", v.FLAG, "`true`: keep going until done, with the prompt as the objective", agent_only=True),
    Key(
        "workspace",
        v.choice("worktree", "project", "none"),
        "Where work happens: `worktree`, `project` or `none`",
        "by kind and place",
        inherit="agent",
        mistakes=("worktree",),
    ),
    Key(
        "base",
        v.TEXT,
        "The worktree's start: a ref, or `snapshot` for HEAD with uncommitted files",
        "by trigger",
        inherit="worktree",
        mistakes=("branch",),
    ),
    Key("setup", v.COMMAND, "Command that prepares the workspace", inherit="code"),
    Key("teardown", v.COMMAND, "Command that cleans up after the run", inherit="code"),
    Key(
        "verify",
        v.COMMAND,
        "Command that decides whether the run succeeded",
        inherit="code",
        mistakes=("check",),
    ),
    Key("protect", v.GLOBS, "Globs of the files that the run may not change", inherit="worktree"),
    Key(
        "tests",
        v.choice("fixed", "editable"),
        "`editable` when changing existing tests is the job",
        "`fixed`",
        inherit="all",
    ),
    Key(
        "budget",
        v.TOKEN_LIMIT,
        "Tokens per run, or for the whole goal",
        "`1M`; `2M` for a goal",
        inherit="agent",
        agent_only=True,
        mistakes=("tokens", "max_tokens"),
    ),
    Key("timeout", v.TIME_LIMIT, "Time awake per turn or command", "`30m`", inherit="all"),
    Key(
        "retries",
        v.count(0),
        "Retries after a passing fault",
        "`2`; `0` for shell tasks",
        inherit="all",
        mistakes=("retry",),
    ),
    Key(
        "env",
        v.VARIABLES,
        "Variables for the run: names to pass on, `NAME=VALUE` items or a mapping",
        inherit="all",
        mistakes=("environment",),
    ),
    Key("allow", v.NAMES, "Paths or services to let into the sandbox", inherit="agent", agent_only=True),
    Key(
        "deliver",
        v.choice("review", "pr"),
        "`pr` also opens a pull request on GitHub for work that ends well",
        "`review`",
        inherit="worktree",
    ),
    Key(
        "notify",
        v.choice("always", "important", "failures", "never"),
        "Which outcomes to announce: `always`, `important`, `failures` or `never`",
        "`important`",
        inherit="all",
    ),
)

AUTOMATION_KEYS = (
    Key("prompt", v.PROSE, "In an automation: the prompt"),
    Key("task", v.TEXT, "In an automation: the name of a task to reuse"),
)

TABLE = Table(KEYS + AUTOMATION_KEYS)
