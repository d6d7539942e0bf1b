"""Questions whose answer is no unless a person gives one."""

import sys
import termios

import click

from craftd.cli import output


def agrees(question: str, *, yes: bool) -> bool:
    if yes or not _has_terminal():
        output.say(f"{question} {'Yes, by --yes.' if yes else 'No: there is no terminal to ask at.'}")
        return yes
    _drop_earlier_typing()
    try:
        return click.confirm(question, err=True)
    except click.Abort:
        return False


def ask_unseen(prompt: str) -> str:
    if not _has_terminal():
        return ""
    try:
        return str(click.prompt(prompt, default="", show_default=False, hide_input=True, err=True)).strip()
    except click.Abort:
        return ""


def _has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def _drop_earlier_typing() -> None:
    """Keys pressed during a wait are no answer to a question not yet seen."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
