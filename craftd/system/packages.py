"""How to install a missing program on this machine."""

import shutil

INSTALLERS = {
    "apt-get": "sudo apt-get install",
    "dnf": "sudo dnf install",
    "pacman": "sudo pacman -S",
    "zypper": "sudo zypper install",
    "apk": "sudo apk add",
    "brew": "brew install",
}


def install_command(package: str) -> str:
    known = (command for tool, command in INSTALLERS.items() if shutil.which(tool))
    return f"{next(known, INSTALLERS['apt-get'])} {package}"
