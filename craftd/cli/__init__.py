"""The `craftd` command. Each subcommand is a file in `commands/`, loaded only when it is used."""

import gc
import importlib
import os
import sys

import click

from craftd import __version__
from craftd.core.errors import CraftError

SECTIONS = {
    "Get started": ("demo", "add", "new", "import", "export", "check"),
    "Run": ("run", "tasks", "upcoming", "why", "runs", "logs", "cancel", "pause", "resume", "emit"),
    "Agents": ("goal", "loop", "campaign", "thread", "answer", "usage", "tool"),
    "Review": ("ui", "inbox", "show", "diff", "open", "apply", "discard", "undo", "pr"),
    "Manage": ("repos", "remove", "approve", "template", "delete", "secret", "chat", "clean", "completion"),
    "Daemon": ("status", "start", "stop", "service", "doctor", "daemon", "tray"),
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in SECTIONS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"craftd.cli.commands.{cmd_name}").main
        command.name = cmd_name
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.list_commands(ctx) and not ctx.resilient_parsing:
            import difflib

            close = difflib.get_close_matches(args[0], self.list_commands(ctx), n=1)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {close[0]!r}?" if close else ""))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl([(f"{it.name:<10}", it.get_short_help_str(70)) for it in commands])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="craftd %(version)s")
@click.pass_context
def craftd(context: click.Context) -> None:
    """Keep coding agents working while you are away."""
    if os.environ.get("NO_COLOR"):
        context.color = False


def main() -> None:
    gc.freeze()  # or leaving would look through all that click has loaded
    try:
        craftd(prog_name="craftd")
    except (CraftError, OSError, UnicodeError) as error:
        from craftd.cli.output import complain

        complain(error if isinstance(error, CraftError) else CraftError(str(error)))
        sys.exit(1)
