from pathlib import Path

import click

from craftd.cli import output
from craftd.cli.folders import repo_root
from craftd.cli.parts import command
from craftd.config.draft import read_draft
from craftd.config.templates import save_as_template, templates
from craftd.config.writing import file_name
from craftd.core.errors import CraftError


@click.group()
def main() -> None:
    """List templates, or save a task as one."""


@command("craftd template list", under=main, name="list")
def list_templates() -> None:
    """List the templates that `craftd new --template` can use."""
    found = []
    for name, template in templates(_craft()).items():
        given, problems = read_draft(f"{name}.md", template.path.read_bytes())
        said = [str(problem) for problem in problems if problem.severity == "error"]
        said += (given[key].value for key in ("description", "title") if key in given)
        found.append({"name": name, "source": template.source, "description": next(iter(said), "")})
    if not output.printed_json(found):
        output.table(("template", "from", "description"), [tuple(it.values()) for it in found])


@command("craftd template save nightly", "craftd template save nightly team-nightly", under=main)
@click.argument("task")
@click.argument("name", default="")
def save(task: str, name: str) -> None:
    """Save one of this repo's tasks as a template."""
    source = _craft() / "tasks" / file_name(task)
    if not source.is_file():
        raise CraftError(f"There is no task file {source}.", "Only a markdown task can become a template.")
    target = save_as_template(source, _craft(), name)
    output.answer({"name": target.stem, "file": str(target)}, f"Wrote {target}")


def _craft() -> Path:
    return repo_root(Path.cwd()) / ".craft"
