import getpass
import os
import socket
from urllib.parse import quote

import click

from craftd.cli import output
from craftd.cli.parts import command, daemon, here, refuse_agents, run_argument
from craftd.dashboard import launch
from craftd.system.desktop import open_file


@command("craftd ui", "craftd ui 3f2a", "craftd ui --no-open")
@run_argument(required=False)
@click.option("--no-open", is_flag=True, help="Only print the link.")
@click.option("--stop", is_flag=True, help="End the dashboard now, and with it every link to it.")
def main(run: str, no_open: bool, stop: bool) -> None:
    """Open the dashboard in your browser."""
    refuse_agents()
    if stop:
        said = "The dashboard has stopped." if launch.stop() else "The dashboard is not running."
        return output.answer({"running": False}, said)
    client = daemon(start=True)
    page = f"/runs/{quote(client.call('run.show', run=run, cwd=here())['id'])}" if run else "/"
    address = launch.start()
    link = address.link(page)
    remote = "SSH_CONNECTION" in os.environ
    opened = not (no_open or remote) and open_file(launch.doorway(link))
    said = "Opened in your browser. If nothing shows, use" if opened else "Open"
    if remote:
        host = f"{getpass.getuser()}@{socket.gethostname()}"
        said = (
            f"On your own machine, run `ssh -N -L {address.port}:127.0.0.1:{address.port} {host}`.\nThen open"
        )
    return output.answer(
        {"url": link, "pid": address.pid, "opened": opened}, f"{said} this link, and keep it private:\n{link}"
    )
