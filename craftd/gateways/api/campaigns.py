"""campaign.*: from a spec to one verified branch."""

import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import structs

from craftd.config.plan import checked, dump_plan, parse_plan, parse_step
from craftd.core import campaign_prompt
from craftd.core.campaign import BUDGET, LONGEST_SPEC, Campaign, Progress
from craftd.core.errors import CraftError
from craftd.core.plan import Options, Plan
from craftd.core.text import listed, printable
from craftd.engine.campaigns.integrate import merge_step
from craftd.engine.campaigns.merging import Checkout, merge
from craftd.engine.dispatcher import Dispatcher
from craftd.engine.job import Engine
from craftd.engine.review.patch import diff_between, patch_between
from craftd.engine.worktrees.trees import checkout_git
from craftd.gateways.api.campaign_views import campaign_view, find_campaign, state_in_words
from craftd.gateways.api.names import find_shelf
from craftd.gateways.api.views import Json, run_view

LARGEST_ATTACHMENT = 50_000_000  # bytes
UNDER_WAY = ("running", "verifying", "paused", "review")


@dataclass(eq=False)
class CampaignMethods:
    engine: Engine
    dispatcher: Dispatcher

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
        return self._saved(campaign)

    async def chat(self, id: str, text: str) -> Json:
        campaign = self._find(id, "planned", *UNDER_WAY)
        campaign.rejections, plan = 0, dump_plan(campaign.plan) if campaign.plan else ""
        told = campaign_prompt.chatting(text, campaign.spec, plan, state_in_words(campaign))
        run = self.engine.office.ask_planner(campaign, "chat", told)
        self.engine.office.save(campaign)
        return run_view(self.engine, run)

    async def edit(self, id: str, plan: str) -> Json:
        return self._replan(self._find(id, "planned", *UNDER_WAY), parse_plan(plan))

    async def add(self, id: str, step: dict[str, Any]) -> Json:
        campaign = self._find(id, "planned", *UNDER_WAY)
        if not campaign.plan:
            raise CraftError("There is no plan to add to yet.")
        new = parse_step({"id": f"step-{len(campaign.steps) + 1}", **step})
        return self._replan(
            campaign, checked(structs.replace(campaign.plan, steps=(*campaign.plan.steps, new)))
        )

    async def approve(self, id: str, shown: str = "", budget: int | None = None) -> Json:
        """`shown` is the plan as the user saw it, so that no other can be approved in its place."""
        engine, campaign = self.engine, find_campaign(self.engine, id)
        self._require_campaigns()
        plan = campaign.proposal or (campaign.plan if campaign.status == "planned" else None)
        if campaign.closed or not plan or (shown and shown != dump_plan(plan)):
            raise CraftError(f"This campaign is {campaign.status}, with no plan waiting as you saw it.")
        campaign.token_budget = budget or campaign.token_budget
        if campaign.base:
            return self._replan(campaign, plan)
        repo = find_shelf(engine.catalog, campaign.repo, "/").repo
        start = str(campaign.options.get("base", "HEAD"))
        if not (base := await checkout_git(repo).commit_of(start)):
            raise CraftError(f"There is no commit {start} to start from.")
        label = await checkout_git(repo).ask("rev-parse", "--abbrev-ref", start)
        self._find(id, "planned").adopt(plan)
        campaign.base_label = printable(label or start)
        campaign.base, campaign.chores = base, ["baseline", "before"] if plan.evidence else ["baseline"]
        campaign.go_on()
        return self._saved(campaign)

    async def reject(self, id: str, shown: str = "") -> Json:
        """A proposal if there is one, or else the campaign. With `shown`, only that proposal."""
        campaign = self._find(id, "planning", "planned", *UNDER_WAY)
        if shown and not (campaign.proposal and shown == dump_plan(campaign.proposal)):
            raise CraftError("That proposal is no longer waiting.")
        if campaign.proposal:
            campaign.proposal = None
            return self._saved(campaign)
        if campaign.change:
            await self.engine.desk.discard(campaign.change, "")
        elif campaign.base:
            raise CraftError("This campaign has been approved.", "Use `campaign cancel`.")
        return await self._close(campaign, cancelled=False)

    async def pause(self, id: str) -> Json:
        campaign = self._find(id, "running", "verifying", "paused")
        campaign.pause(campaign.reason or "paused by you")
        return self._saved(campaign)

    async def resume(self, id: str, budget: int | None = None) -> Json:
        campaign = self._find(id, "paused")
        if not campaign.base:
            raise CraftError("It has no plan yet.", "Use `campaign refine` or `edit`.")
        if limit := self.engine.office.spent_out(
            structs.replace(campaign, token_budget=budget or campaign.token_budget)
        ):
            raise CraftError(f"The campaign cannot go on: {limit}.")
        campaign.token_budget, campaign.reason = budget or campaign.token_budget, ""
        campaign.status = "verifying" if {*campaign.chores} - {"baseline", "before"} else "running"
        return self._saved(campaign)

    async def retry(self, id: str, step: str = "") -> Json:
        """With no step, every one that failed."""
        campaign = self._find(id, *UNDER_WAY)
        if not campaign.base:
            return await self.refine(id, "Plan it again.")
        failed = [it for it in campaign.steps.values() if it.status == "failed"]
        if not failed and not step:
            raise CraftError("No step has failed.", "Name a cancelled one, or use `campaign resume`.")
        for progress in [self._step(campaign, step, "failed", "cancelled")] if step else failed:
            progress.status, progress.interruptions = "pending", 0
        return self._go_on(campaign)

    async def accept(self, id: str, step: str) -> Json:
        """Call a step done, with whatever its branch holds. The final verify still judges the whole."""
        engine, campaign = self.engine, self._find(id, *UNDER_WAY)
        progress = self._step(campaign, step, "failed", "cancelled", "pending")
        run = engine.ledger.runs.get(progress.run or "")
        if run and (change := engine.ledger.changes.get(run.change)) and change.state == "waiting":
            await engine.desk.gather(change)
            if conflicts := (await merge_step(engine, campaign, checkout_git(change.repo), change.tip, step))[
                2
            ]:
                remedy = f"`craftd open {change.id}`, merge {campaign.branch} there, and accept again."
                raise CraftError(f"Its work conflicts with the campaign's in {listed(conflicts)}.", remedy)
            await engine.desk.absorb(change.id)
        progress.status, progress.summary = "done", "Accepted by hand."
        return self._go_on(campaign)

    async def cancel(self, id: str, step: str = "") -> Json:
        campaign = self._find(id, "planning", "planned", *UNDER_WAY)
        if not step:
            return await self._close(campaign, cancelled=True)
        progress = self._step(campaign, step, "pending", "running", "failed")
        await self.dispatcher.cancel(
            [it.id for it in self.dispatcher.runs() if it.id == progress.run], "cancelled by you"
        )
        progress.status = "done" if progress.status == "done" else "cancelled"
        return self._go_on(campaign) if campaign.base else self._saved(campaign)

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

    async def _close(self, campaign: Campaign, *, cancelled: bool) -> Json:
        runs = [run.id for run in self.engine.office.runs(campaign)]
        campaign.status = "cancelled" if cancelled else "rejected"
        for progress in campaign.steps.values():
            progress.status = "cancelled" if progress.status == "running" else progress.status
        self.engine.office.save(campaign)
        await self.dispatcher.cancel(runs, "its campaign was cancelled")
        return campaign_view(self.engine, campaign)

    def _replan(self, campaign: Campaign, plan: Plan) -> Json:
        self.engine.office.require_agents(plan)
        campaign.adopt(plan)
        if not campaign.base:
            campaign.status, campaign.reason = "planned", ""
        return self._go_on(campaign) if campaign.base else self._saved(campaign)

    def _go_on(self, campaign: Campaign) -> Json:
        """After the user has changed a step. A pause of their own stays."""
        by_user = campaign.reason == "paused by you"
        self.engine.ledger.changes.delete(campaign.change)
        campaign.change = None
        campaign.go_on()
        if by_user:
            campaign.pause("paused by you")
        return self._saved(campaign)

    def _saved(self, campaign: Campaign) -> Json:
        self.engine.inbox.withdraw(f"campaign {campaign.id}")
        self.engine.office.save(campaign)
        return campaign_view(self.engine, campaign)

    def _find(self, id: str, *statuses: str) -> Campaign:
        campaign = find_campaign(self.engine, id)
        if campaign.status not in statuses:
            raise CraftError(f"That cannot be done while the campaign is {campaign.status}.")
        return campaign

    def _step(self, campaign: Campaign, name: str, *statuses: str) -> Progress:
        if not (progress := campaign.steps.get(name)):
            raise CraftError(f"There is no step {name}.", f"The steps are {listed([*campaign.steps])}.")
        if progress.status not in statuses:
            raise CraftError(f"That cannot be done while the step {name} is {progress.status}.")
        return progress

    def _attach(self, campaign: Campaign, number: int, file: Path) -> str:
        if not file.is_file() or file.stat().st_size > LARGEST_ATTACHMENT:
            raise CraftError(f"{file} is not a file of up to {LARGEST_ATTACHMENT // 10**6} MB.")
        (folder := self.engine.office.folder(campaign.id) / "attachments").mkdir(parents=True, exist_ok=True)
        return str(shutil.copyfile(file, folder / f"{number}-{file.name}"))

    def _require_campaigns(self) -> None:
        if not self.engine.profile.settings.campaigns:
            raise CraftError("Campaigns are turned off.", "Remove `campaigns = false` from your config.toml.")
