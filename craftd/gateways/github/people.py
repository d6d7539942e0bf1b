"""Whose words on GitHub may reach an agent."""

from urllib.parse import quote

from craftd.gateways.github.client import Client, GitHubError


async def may_write(client: Client, repository: str, login: str) -> bool:
    """Asked of GitHub, since `author_association` also names members and collaborators who can only read."""
    try:
        answer = await client.get(f"/repos/{repository}/collaborators/{quote(login, safe='')}/permission")
    except GitHubError as error:
        if error.status == 404:
            return False
        raise
    return answer["permission"] in ("admin", "write")
