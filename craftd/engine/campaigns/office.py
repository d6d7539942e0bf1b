"""The campaigns: their stored state, their folders, and the runs that they are made of."""

import asyncio
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from msgspec import structs

from craftd.core import campaign_prompt
from craftd.core.campaign import Campaign
from craftd.core.errors import CraftError
from craftd.core.plan import Options, Plan, Step
from craftd.core.run import Run, Trigger
from craftd.core.settings import BUILT_IN
from craftd.core.signal import Signal
from craftd.core.state import Notice
from craftd.core.task import NOTHING, Chore, Duty, Task
from craftd.core.text import listed
from craftd.core.units import format_tokens
from craftd.core.workspace import Change
from craftd.engine.claims import Claims
from craftd.engine.inbox import Inbox
from craftd.engine.profile import Profile
from craftd.engine.tasks.catalog import Catalog
from craftd.engine.threads import Threads
from craftd.store.ledger import Ledger


class Office:
    def __init__(
        self,
        state: Path,
        profile: Profile,
        ledger: Ledger,
        inbox: Inbox,
        catalog: Catalog,
        claims: Claims,
        threads: Threads,
    ) -> None:
        self._root = state / "campaigns"
        self._profile = profile
        self._ledger = ledger
        self._inbox = inbox
        self._catalog = catalog
        self._claims = claims
        self._threads = threads
        self.open = {campaign.id: campaign for campaign in ledger.campaigns.list("open")}
        self.branch_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.changed = Signal[[Campaign]]()

    def of(self, spec: Task | None) -> Campaign | None:
        return self.open.get(spec.duty.campaign) if spec and spec.duty else None

    def offering(self, change: Change) -> Campaign | None:
        return next((it for it in self.open.values() if it.change == change.id), None)

    def folder(self, campaign: str) -> Path:
        """Outlives the worktrees: the spec, attachments, evidence, report and workpad."""
        return self._root / campaign

    def spent_out(self, campaign: Campaign) -> str:
        if self._ledger.runs.spent_on(campaign.id).tokens < campaign.token_budget:
            return ""
        return f"it has used its {format_tokens(campaign.token_budget)} tokens; raise --budget"

    def runs(self, campaign: Campaign) -> list[Run]:
        return [run for run in self._claims.open_runs() if run.duty and run.duty.campaign == campaign.id]

    def submitted_by(self, source: str) -> list[Campaign]:
        return [
            it
            for it in (*self._ledger.campaigns.latest(20, "closed"), *self.open.values())
            if it.source == source
        ]

    def begin(self, campaign: Campaign) -> None:
        self.task(campaign, "")  # refuses bad options before anything is stored
        (shared := self.folder(campaign.id) / "shared").mkdir(parents=True, exist_ok=True)
        (shared / "workpad.md").touch()
        (shared.parent / "spec.md").write_text(campaign.spec)
        with self._ledger.transaction():
            if not campaign.plan:
                self.ask_planner(
                    campaign, "plan", campaign_prompt.planning(campaign.spec, campaign.attachments)
                )
            self.save(campaign)

    def save(self, campaign: Campaign) -> None:
        self._ledger.campaigns.put(campaign)
        self.open[campaign.id] = campaign
        if campaign.closed:
            del self.open[campaign.id]
            self._inbox.withdraw(f"campaign {campaign.id}")
        self._ledger.once_stored(lambda: self.changed.emit(campaign))

    def tell(self, campaign: Campaign, news: str) -> None:
        text = f'The campaign "{campaign.title}" {news}\nSee `craftd campaign show {campaign.id}`.'
        self._inbox.withdraw(key := f"campaign {campaign.id}")
        self._inbox.post(
            Notice(key=key, kind="alert", text=text, at=time.time(), repo=campaign.repo, task="campaign")
        )

    def task(self, campaign: Campaign, title: str, options: Options | None = None) -> Task:
        """The repo's defaults, under a step's keys, under the limits that the user set."""
        shelf = self._catalog.shelves.get(campaign.repo)
        if not shelf or shelf.repo.place != "git":
            raise CraftError(f"A campaign needs a registered git repo, and {campaign.repo} is not one.")
        whole = shelf.spec(title, campaign.options | {"workspace": "worktree"})
        own = shelf.spec(title, campaign.options | (options or {}) | {"workspace": "worktree"})
        plan = campaign.plan if "verify" not in campaign.options else None
        final = _both(whole.verify, plan.verify if plan else "")  # a plan cannot drop the repo's check
        return structs.replace(
            own,
            protect=(*own.protect, *whole.protect),
            verify=final if options is None else str(options.get("verify", "")),
            verify_inherited=False,
            base=campaign.branch or campaign.base or whole.base or "HEAD",
            budget=own.budget if "budget" in (options or {}) else campaign.token_budget,
            confined=True,
        )

    def require_agents(self, plan: Plan) -> None:
        known = BUILT_IN | self._profile.settings.agents
        for step in plan.steps:
            wanted = step.options.get("agent", [])
            for name in wanted.replace(",", " ").split() if isinstance(wanted, str) else wanted:
                if name not in known:
                    raise CraftError(f"Step {step.id}: there is no agent {name}.", f"Use {listed([*known])}.")

    def reopen(self, change: Change) -> None:
        """Its merge or its rejection has been undone."""
        run = self._ledger.runs.get(change.id)
        campaign = self._ledger.campaigns.get(run.duty.campaign) if run and run.duty else None
        if campaign and campaign.change == change.id:
            campaign.status = "review"
            self.save(campaign)

    def ask_planner(self, campaign: Campaign, chore: Chore, text: str) -> Run:
        spec = self._chore_task(campaign, chore)
        thread = self._ledger.threads.get(campaign.planner)
        thread = thread or self._threads.create(campaign.repo, spec, named=True)
        campaign.planner = thread.id
        self._threads.post(thread.id, text, wakes=True)
        trigger = Trigger("campaign" if campaign.source and not campaign.plan else "plan")
        return self._threads.claim(thread, trigger, spec)

    def start_step(self, campaign: Campaign, step: Step) -> None:
        progress = campaign.steps[step.id]
        duty = Duty(payer=campaign.id, campaign=campaign.id, step=step.id)
        spec = self.task(campaign, step.id, step.options)
        spec = structs.replace(spec, name=f"campaign:{campaign.id}", run=step.run, duty=duty)
        if step.run and "retries" not in step.options:
            spec = structs.replace(spec, retries=0)
        parents = {need: campaign.steps[need].summary for need in step.needs}
        text = campaign_prompt.step(step.prompt, campaign.spec, campaign.attachments, parents)
        thread = self._ledger.threads.get(progress.thread)
        if thread and not self._threads.pending(thread.id):
            text = campaign_prompt.again(progress.error)
        elif thread:
            text = ""
        with self._ledger.transaction():
            self._ledger.unless_stored(partial(campaign.steps.update, {step.id: structs.replace(progress)}))
            run = self._claim(campaign, spec, text, progress.thread)
            progress.status, progress.run, progress.thread = "running", run.id, run.thread
            self.save(campaign)

    def check(self, campaign: Campaign) -> Task:
        """What its work must pass, wherever that lands."""
        return self._chore_task(campaign, "landing")

    def start_chore(self, campaign: Campaign, chore: Chore) -> Run:
        spec = self._chore_task(campaign, chore)
        steps = campaign.plan.steps if campaign.plan else ()
        wanted = campaign.spec or "\n\n".join(step.prompt for step in steps)
        unchecked = {step.id: step.prompt for step in campaign.unchecked()}
        text = campaign_prompt.review(wanted, campaign.base, unchecked) if chore == "review" else ""
        return self._claim(campaign, spec, text, None)

    def _chore_task(self, campaign: Campaign, chore: Chore) -> Task:
        spec, checks = self.task(campaign, chore), chore in ("baseline", "verify", "landing")
        captures = chore in ("before", "after")
        duty = Duty(
            payer=campaign.id,
            campaign=campaign.id,
            chore=chore,
            since=campaign.base if checks else "",
            evidence=str(self.folder(campaign.id) / "evidence" / chore) if captures else "",
        )
        return structs.replace(
            spec,
            name=f"campaign:{campaign.id}",
            run=NOTHING if checks else campaign.plan.evidence if captures and campaign.plan else "",
            verify=spec.verify if checks else "",
            setup=spec.setup if checks or captures else "",
            teardown=spec.teardown if checks or captures else "",
            retries=0 if captures else spec.retries,
            duty=duty,
        )

    def _claim(self, campaign: Campaign, spec: Task, text: str, thread_id: str | None) -> Run:
        if not spec.is_agent:
            return self._claims.claim_own(campaign.repo, spec.name, Trigger("campaign"), spec)
        thread = self._ledger.threads.get(thread_id) or self._threads.create(campaign.repo, spec)
        if text:
            self._threads.post(thread.id, text, wakes=True)
        return self._threads.claim(thread, Trigger("campaign"), spec)


def _both(first: str, second: str) -> str:
    commands = list(dict.fromkeys(filter(None, (first.strip(), second.strip()))))
    # A comment or a here-document would swallow a bracket on its last line.
    shielded = (f"( {it}\n)" if "#" in it or "\n" in it else f"( {it} )" for it in commands)
    return " && ".join(shielded if commands[1:] else commands)
