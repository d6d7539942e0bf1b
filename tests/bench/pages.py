"""How long the dashboard's pages take with a long history: `python -m tests.bench.pages`."""

import os
import re
import statistics
from pathlib import Path

import httpx

from craftd.dashboard import launch
from tests.bench.subjects import add_history, daemon
from tests.bench.witness import scratch_home, timed
from tests.dashboard.browser import chromium
from tests.support.daemon import task

TASKS, RUNS, LINES = 1000, 100_000, 20_000
WRITES = f"""seq {LINES} | sed 's/.*/total_& = price("item", &) * 2  # cents/' > prices.py; echo Done."""
PLAN = 'title = "Plan"\n' + "".join(
    f'[[step]]\nid = "s{n}"\nprompt = "Do it"\nneeds = {[f"s{n // 2}"] if n else []}\n' for n in range(30)
)


def pages(craftd):
    craftd.agent(WRITES, sandbox=False)
    craftd.save("large", task("Write the prices."))
    run = craftd.run("large")
    campaign = craftd.call("campaign.new", plan=PLAN, cwd=str(craftd.repo))
    return {
        "Inbox": "/",
        "Run": f"/runs/{run['id']}",
        "Its diff's outline": f"/diffs/change/{run['id']}",
        "Tasks": "/tasks",
        "Task": "/tasks/shop/t500",
        "Goals and threads": "/threads",
        "Thread": f"/threads/{run['thread']}",
        "Campaigns": "/campaigns",
        "Campaign of 30 steps": f"/campaigns/{campaign['id']}",
        "Usage": "/usage",
    }


def time_answers(address, paths):
    headers = {"Authorization": f"Bearer {address.token}"}
    with httpx.Client(base_url=f"{address.origin}/view", headers=headers) as http:

        def row(title, path):
            times = [1000 * timed(lambda: http.get(path).raise_for_status()) for _ in range(15)]
            print(
                f"| {title} | {statistics.median(times):.0f} | {min(times):.0f} | {times[0]:.0f} |",
                flush=True,
            )

        print("| Page | Median, ms | Fastest | First |\n|---|---:|---:|---:|")
        for title, path in paths.items():
            row(title, path)
        row(
            "100 lines of the diff",
            re.findall('data-load="(.*?)"', http.get(paths["Its diff's outline"]).text)[1],
        )


def time_reading(address, path, home):
    with chromium(home) as browser:
        page = browser.new_page()
        page.goto(address.link("/"))
        page.wait_for_selector("main")

        def until_drawn(script, line):
            drawn = (
                f"""() => [...document.querySelectorAll(".line i")].some((it) => it.textContent == {line})"""
            )
            return 1000 * timed(lambda: (page.evaluate(script), page.wait_for_function(drawn)))

        first = until_drawn(f"location.hash = '{path}'", 1)
        last = until_drawn("document.querySelector('.piece:last-child').scrollIntoView()", LINES)
        print(f"\nChromium draws the diff's start in {first:.0f} ms, and jumps to its end in {last:.0f} ms.")


def main():
    with scratch_home(), daemon(TASKS) as craftd:
        os.environ.update(craftd.env)
        add_history(craftd, RUNS, [(craftd.repo, f"t{n}") for n in range(TASKS)])
        paths, address = pages(craftd), launch.start()
        time_answers(address, paths)
        time_reading(address, paths["Run"], Path.home())


if __name__ == "__main__":
    main()
