import click

from craftd.cli import output
from craftd.cli.parts import Json, command, confirm, daemon, yes_option


@click.group()
def main() -> None:
    """Choose who may use your Telegram or Discord bot."""


@command("craftd chat pair", under=main)
@yes_option
def pair(yes: bool) -> None:
    """Approve someone, with a one-time code that they send to the bot."""
    invitation = daemon(start=True).call("chat.invite")
    code = invitation["code"]
    output.say(f"Send this to your bot, in a private chat:\n\n  /pair {code}\n")
    output.hint(f"Waiting. The code works once, and expires {output.relative(invitation['expires'])}.")
    who = _named(daemon().call("chat.claimant", code=code))
    confirm(f"It came from {who}. Let them see results, run tasks and instruct your agents?", yes=yes)
    output.answer(daemon().call("chat.confirm", code=code), f"Paired {who}.")


@command("craftd chat list", under=main, name="list")
def list_members() -> None:
    """List who is approved."""
    output.listing(
        daemon(start=True).call("chat.list"),
        ("service", "id", "approved", "name"),
        lambda it: (
            it["service"],
            it["user"],
            output.relative(it["pairedAt"]) or "in config.toml",
            it["name"],
        ),
        "Nobody is approved. `craftd chat pair` adds you.",
    )


@command("craftd chat remove 123456789", under=main)
@click.argument("user")
def remove(user: str) -> None:
    """Shut someone out, and drop the notifications that wait for them."""
    member = daemon(start=True).call("chat.remove", user=user)
    output.answer(member, f"Removed {_named(member)}.")


def _named(member: Json) -> str:
    return f"{member['service']} user {member['user']}" + (f", {member['name']}" if member["name"] else "")
