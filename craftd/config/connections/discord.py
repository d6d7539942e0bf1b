"""The [discord] table."""

from craftd.config.connections.bot import Bot, read_bot
from craftd.config.section import Section


def read(section: Section) -> Bot | None:
    return read_bot(section, token="DISCORD_BOT_TOKEN", api_url="https://discord.com/api/v10")
