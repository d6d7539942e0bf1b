"""doctor.*: what the daemon finds from where it stands, which is not what a shell finds."""

import asyncio

import msgspec

from craftd.gateways.api import Group
from craftd.gateways.api.views import Json


class DoctorMethods(Group):
    async def check(self) -> list[Json]:
        from craftd.service.health.survey import check_config, check_repo, survey

        engine, catalog = self.engine, self.engine.catalog
        repos = [shelf.repo for shelf in catalog.shelves.values() if shelf.repo.place != "personal"]
        tasks = (listing.task for listing in catalog.listings() if listing.task)
        folders = asyncio.gather(*(check_repo(repo.name, repo.path, catalog.reader) for repo in repos))
        found = await survey(
            engine.paths,
            engine.profile.settings,
            engine.profile.secrets,
            wanted={task.agent for task in tasks if task.is_agent and task.enabled},
            refused=[hold.agent for hold in engine.holds.active().values() if hold.why == "login"],
            watch_failures=list(self.site.watcher.failures.values()),
        )
        for key in [key for key, shelf in catalog.shelves.items() if shelf.unreadable]:
            catalog.touch(key)  # the user may just have mended it
        checks = [*check_config(engine.paths.config)[1], *found, *await folders]
        return list(map(msgspec.structs.asdict, checks))
