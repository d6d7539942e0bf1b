"""campaign.*: from a spec to one verified branch."""

import os
import shutil
import time
from pathlib import Path
from typing import Any

from craftd.config.plan import dump_plan, parse_plan
from craftd.core import campaign_prompt
from craftd.core.campaign import BUDGET, LONGEST_SPEC, UNDER_WAY, Campaign, CampaignStatus
from craftd.core.errors import CraftError
from craftd.core.plan import Options
from craftd.engine.campaigns import steering
from craftd.engine.campaigns.merging import Checkout, merge
from craftd.engine.review.patch import diff_between, patch_between
from craftd.engine.worktrees.trees import checkout_git
from craftd.gateways.api import Group
from craftd.gateways.api.campaign_views import campaign_view, find_campaign, state_in_words
from craftd.gateways.api.names import find_shelf
from craftd.gateways.api.views import Json, run_view

LARGEST_ATTACHMENT = 50_000_000  # bytes


class CampaignMethods(Group):
    async def new(
        self,
        spec: str = "",
        plan: str = "",
        attachments: tuple[str, ...] = (),
        options: Options | None = None,
        budget: int = BUDGET,
        cwd: str = "/",
    ) -> Json:
        engine = self.engine
        self._require_campaigns()
        if not (spec.strip() or plan.strip()) or len(spec) > LONGEST_SPEC or budget < 1:
            raise CraftError(
                f"Give a spec of up to {LONGEST_SPEC:,} characters or a plan, and a budget above 0."
            )
        await engine.catalog.settled()
        repo = str(find_shelf(engine.catalog, "", cwd).repo.path)
        campaign = Campaign(
            id=os.urandom(4).hex(),
            repo=repo,
            spec=spec,
            created=time.time(),
            options=options or {},
            token_budget=budget,
        )
        if plan:
            engine.office.require_agents(parsed := parse_plan(plan))
            campaign.adopt(parsed)
            campaign.status = "planned"
        campaign.attachments = [self._attach(campaign, n, Path(it)) for n, it in enumerate(attachments, 1)]
        engine.office.begin(campaign)
        return campaign_view(engine, campaign)

    async def show(self, id: str) -> Json:
        return campaign_view(self.engine, find_campaign(self.engine, id))

    async def refine(self, id: str, text: str) -> Json:
        campaign = self._find(id, "planned", "paused")
        if campaign.base:
            raise CraftError("This campaign has been approved.", "Use `campaign chat`, `edit` or `add`.")
        plan = dump_plan(campaign.plan) if campaign.plan else ""
        opening = "" if campaign.planner else campaign_prompt.planning(campaign.spec, campaign.attachments)
        campaign.status, campaign.reason, campaign.rejections = "planning", "", 0
        self.engine.office.ask_planner(
            campaign, "plan", f"{opening}\n\n{campaign_prompt.refining(text, plan)}".strip()
        )
        steering.store(self.engine, campaign)
        return campaign_view(self.engine, campaign)

    async def chat(self, id: str, text: str) -> Json:
        campaign = self._find(id, "planned", *UNDER_WAY)
        campaign.rejections, plan = 0, dump_plan(campaign.plan) if campaign.plan else ""
        told = campaign_prompt.chatting(text, campaign.spec, plan, state_in_words(campaign))
        run = self.engine.office.ask_planner(campaign, "chat", told)
        self.engine.office.save(campaign)
        return run_view(self.engine, run)

    async def edit(self, id: str, plan: str) -> Json:
        campaign = self._find(id, "planned", *UNDER_WAY)
        steering.replan(self.engine, campaign, parse_plan(plan))
        return campaign_view(self.engine, campaign)

    async def add(self, id: str, step: dict[str, Any]) -> Json:
        campaign = find_campaign(self.engine, id)
        steering.add_step(self.engine, campaign, step)
        return campaign_view(self.engine, campaign)

    async def approve(self, id: str, shown: str = "", budget: int | None = None) -> Json:
        """`shown` is the plan as the user saw it, so that no other can be approved in its place."""
        engine, campaign = self.engine, find_campaign(self.engine, id)
        self._require_campaigns()
        plan = campaign.proposal or (campaign.plan if campaign.status == "planned" else None)
        if campaign.closed or not plan or (shown and shown != dump_plan(plan)):
            raise CraftError(f"This campaign is {campaign.status}, with no plan waiting as you saw it.")
        campaign.token_budget = budget or campaign.token_budget
        if campaign.base:
            steering.replan(engine, campaign, plan)
        else:
            await steering.approve(
                engine, campaign, plan, find_shelf(engine.catalog, campaign.repo, "/").repo
            )
        return campaign_view(engine, campaign)

    async def reject(self, id: str, shown: str = "") -> Json:
        """A proposal if there is one, or else the campaign. With `shown`, only that proposal."""
        campaign = self._find(id, "planning", "planned", *UNDER_WAY)
        if shown and not (campaign.proposal and shown == dump_plan(campaign.proposal)):
            raise CraftError("That proposal is no longer waiting.")
        if campaign.proposal:
            campaign.proposal = None
            steering.store(self.engine, campaign)
            return campaign_view(self.engine, campaign)
        if campaign.change:
            await self.engine.desk.discard(campaign.change, "")
        elif campaign.base:
            raise CraftError("This campaign has been approved.", "Use `campaign cancel`.")
        await steering.close(self.engine, self.dispatcher, campaign, "rejected")
        return campaign_view(self.engine, campaign)

    async def pause(self, id: str) -> Json:
        campaign = self._find(id, "running", "verifying", "paused")
        steering.pause(self.engine, campaign)
        return campaign_view(self.engine, campaign)

    async def resume(self, id: str, budget: int | None = None) -> Json:
        campaign = self._find(id, "paused")
        steering.resume(self.engine, campaign, budget or campaign.token_budget)
        return campaign_view(self.engine, campaign)

    async def retry(self, id: str, step: str = "") -> Json:
        campaign = self._find(id, *UNDER_WAY)
        if not campaign.base:
            return await self.refine(id, "Plan it again.")
        steering.retry(self.engine, campaign, step)
        return campaign_view(self.engine, campaign)

    async def accept(self, id: str, step: str) -> Json:
        campaign = self._find(id, *UNDER_WAY)
        await steering.accept(self.engine, campaign, step)
        return campaign_view(self.engine, campaign)

    async def cancel(self, id: str, step: str = "") -> Json:
        campaign = self._find(id, "planning", "planned", *UNDER_WAY)
        if step:
            await steering.cancel_step(self.engine, self.dispatcher, campaign, step)
        else:
            await steering.close(self.engine, self.dispatcher, campaign, "cancelled")
        return campaign_view(self.engine, campaign)

    async def diff(self, id: str, exact: bool = False) -> Json:
        campaign = find_campaign(self.engine, id)
        change = self.engine.ledger.changes.get(campaign.change)
        git = checkout_git(find_shelf(self.engine.catalog, campaign.repo, "/").repo)
        if not (tip := await git.commit_of(campaign.branch) or (change and change.tip)):
            raise CraftError("This campaign has no work yet.")
        return {
            "id": campaign.id,
            "diff": (await diff_between(git, campaign.base, tip, "--patch")).decode(errors="replace"),
            "patch": await patch_between(git, campaign.base, tip) if exact else None,
        }

    async def merge(self, id: str, force: bool = False) -> Json:
        """In its pull request if it has one, or else in the user's checkout."""
        engine, campaign = self.engine, self._find(id, "review")
        pull = engine.pulls.of(campaign.repo, campaign.branch)
        if pull and pull.state == "open":
            from craftd.gateways.github.pulls.merging import PullRequest
            from craftd.gateways.github.pulls.session import session_for

            async with session_for(engine) as session:
                to = PullRequest(session, pull, force)
                done = await merge(engine, self.dispatcher, campaign, to, force=force)
        else:
            done = await merge(engine, self.dispatcher, campaign, Checkout(engine, campaign), force=force)
        return campaign_view(engine, campaign) | {"commit": done.commit, "verifiedAgain": done.verified_again}

    async def list(self, limit: int = 20) -> list[Json]:
        engine = self.engine
        campaigns = (*engine.office.open.values(), *engine.ledger.campaigns.latest(max(limit, 0), "closed"))
        return [campaign_view(engine, campaign) for campaign in campaigns]

    def _find(self, id: str, *statuses: CampaignStatus) -> Campaign:
        campaign = find_campaign(self.engine, id)
        campaign.require(*statuses)
        return campaign

    def _attach(self, campaign: Campaign, number: int, file: Path) -> str:
        if not file.is_file() or file.stat().st_size > LARGEST_ATTACHMENT:
            raise CraftError(f"{file} is not a file of up to {LARGEST_ATTACHMENT // 10**6} MB.")
        (folder := self.engine.office.folder(campaign.id) / "attachments").mkdir(parents=True, exist_ok=True)
        return str(shutil.copyfile(file, folder / f"{number}-{file.name}"))

    def _require_campaigns(self) -> None:
        if not self.engine.profile.settings.campaigns:
            raise CraftError("Campaigns are turned off.", "Remove `campaigns = false` from your config.toml.")
