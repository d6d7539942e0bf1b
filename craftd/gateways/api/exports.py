"""export.*: tasks that have moved to GitHub Actions."""

from craftd.gateways.api import Group


class ExportMethods(Group):
    async def look(self) -> None:
        await self.site.exports.look()
