"""Other tools' files, and the tasks that they become."""

import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import tomli_w

from craftd.config.importers import read_jobs
from craftd.config.importers.job import Moment
from craftd.config.importers.plan import Home, plan
from tests.support.basics import write

NOW = datetime(2031, 3, 1, 12, tzinfo=UTC).timestamp()
HELSINKI = ZoneInfo("Europe/Helsinki")


def codex(**fields):
    fields = {"id": "a", "name": "Triage", "prompt": "Go.", "rrule": "FREQ=HOURLY;BYMINUTE=0"} | fields
    return {f".codex/automations/{fields['id']}/automation.toml": tomli_w.dumps(fields)}


def claude(*tasks):
    usual = {"cron": "0 9 * * *", "prompt": "Go.", "recurring": True}
    return {".claude/scheduled_tasks.json": json.dumps({"tasks": [usual | it for it in tasks]})}


def openclaw(*jobs):
    usual = {
        "name": "Brief",
        "schedule": {"kind": "cron", "expr": "0 9 * * *"},
        "payload": {"message": "Go."},
    }
    return {".openclaw/cron/jobs.json": json.dumps({"version": 1, "jobs": [usual | it for it in jobs]})}


def dotcraft(**fields):
    fields = {"name": "Review", "prompt": "Go."} | fields
    return {".craft/automations/a/automation.json": json.dumps(fields)}


def planned(tool, folder, files, zone=HELSINKI, now=NOW):
    write(folder, files)
    jobs = read_jobs(tool, folder, folder, Moment(now, zone))
    return list(plan(tool, jobs, lambda job: [Home(folder / "shop" / ".craft", "git")], now))
