"""What can be done from the phone."""

import re

from craftd.config.secrets import write_secrets
from craftd.core.chat import Mark
from tests.chat.waiting import connection, settled
from tests.support.basics import until
from tests.support.chat import ANN, TOKEN
from tests.support.daemon import task

AGENT = """\
case "$prompt" in
*darker*) echo "Made it darker";;
*answered*) echo "$prompt" | tail -1;;
*) craftd tool ask "Which colour?" --option red --option teal;;
esac"""


def test_buttons_and_replies_outlive_the_daemon_and_a_press_works_once(craftd, chat):
    craftd.agent(AGENT, sandbox=False)
    craftd.project(paint=task("Paint it", workspace="none"), job=task(run='echo "$CRAFT_INPUT_SIZE"; exit 1'))
    connection(craftd)
    chat.write(ANN, "/run job size=\u201cvery large\u201d mood=calm")
    failure = chat.next("shop/job failed")
    until(lambda: any("Started" in it.text and "the input mood" in it.text for it in chat.sent))
    first = craftd.begin("paint")["id"]
    question = chat.next("Which colour?\n1. red\n2. teal")
    until(lambda: craftd.show(first)["status"] == "waiting")
    settled(craftd)
    craftd.kill()
    craftd.start()
    connection(craftd)

    if chat.name == "discord":  # Telegram's presses carry no time, and it drops the old ones
        chat.press(ANN, failure, "Retry", age=7200)
        chat.next("nothing was done. Press Retry again")
        chat.acknowledged.clear()
    for _ in range(2):
        chat.press(ANN, failure, "Retry")
    chat.next("That button has been used")
    assert [it["error"].split("\n")[-1] for it in craftd.await_runs("job", 2, "failed")] == ["very large"] * 2
    chat.press(ANN, question, "teal")
    result = chat.next("shop/paint succeeded")
    assert "teal" in result.text
    until(lambda: failure.disarmed and question.disarmed)
    assert (len(craftd.runs("job")), len(chat.acknowledged)) == (2, 3)
    chat.ask("red", "no longer open", reply_to=question)
    chat.ask("Why?", "no agent to talk to", reply_to=failure)
    chat.ask("A bit darker", "Made it darker", reply_to=result)
    assert [it["thread"] for it in craftd.runs("paint")] == [craftd.show(first)["thread"]] * 2

    if chat.name == "telegram":
        for answer, how in (("mauve", lambda it: {"reply_to": it, "age": 9000}), ("/answer 1", lambda _: {})):
            chat.write(ANN, "/run paint")
            question = chat.next("Which colour?")
            settled(craftd)
            result = chat.ask(answer, "shop/paint succeeded", **how(question))
            assert answer.replace("/answer 1", "red") in result.text
            until(lambda question=question: question.disarmed)


def test_a_goal_paused_mid_turn_takes_no_further_turn_and_resumes_only_within_a_limit(craftd, telegram):
    turns, go = craftd.folder / "turns", craftd.folder / "go"
    script = f"echo turn >> {turns}; until test -e {go}; do sleep 0.05; done; echo more >> work"
    craftd.agent(script, sandbox=False)
    craftd.project()
    begun = telegram.ask("/goal shop: Tidy up: all of it \u2014max-turns 2 --budget 300k")
    assert re.match(r"Tidy up: all of it\n\w+ in shop is active\n0 of 300k tokens, 0 of 2 turns", begun.text)
    until(turns.exists)
    telegram.ask("/pause", "is paused")
    go.touch()
    craftd.await_quiet()
    craftd.restart()
    telegram.ask("/goals", "is paused")
    assert (turns.read_text(), craftd.call("daemon.status")["runs"]) == ("turn\n", [])
    limit = telegram.ask("/resume", "needs you")
    telegram.ask("/resume", "raise --max-turns")
    telegram.ask("/goals", "is at a limit")
    telegram.ask("/goal", "Write it like")
    telegram.ask("/resume --max-turns many", "takes a number above 0")
    telegram.ask("/resume --max-turns 3", "2 of 3 turns")
    telegram.next("taken its 3 turns")
    telegram.ask("Sum it up", "Sent to shop/thread:", reply_to=limit)


def test_a_command_is_acted_on_once_and_a_stale_one_only_when_confirmed(craftd, telegram):
    craftd.project(job=task(run="true"), slow=task(run="sleep 600"))
    telegram.confirms = False  # as if each daemon died before it could say what it had read
    telegram.ask("/run job", "Started")
    craftd.await_runs("job")
    craftd.kill()
    telegram.write(ANN, "/run job")
    with craftd.ledger() as ledger:  # as a kill in the middle of that one would leave it
        message = telegram.updates[-1]["message"]["message_id"]
        ledger.marks.put(Mark(f"from telegram:{ANN}", f"4242:{ANN}:{message}", 0, done=False))
    telegram.confirms = True
    telegram.write(ANN, "/run job", age=8 * 3600)
    craftd.start()
    telegram.next("craftd stopped while it acted on that")
    stale = telegram.next("This took 8 hours to reach craftd, so nothing was done")
    telegram.ask("/tasks", "shop/job ready", age=8 * 3600)
    assert len(craftd.runs()) == 1
    telegram.press(ANN, stale, "Do it now")
    craftd.await_runs("job", 2)

    telegram.ask("/run slow", "Started")
    telegram.ask("/cancel slow", "is cancelled")
    telegram.ask("/run jbo", "Did you mean job?")
    telegram.ask("/run job 'size", "Write it like")
    telegram.write(ANN, ["not what the API promises"])
    telegram.ask("hello", "/help")


def test_chat_approves_nothing_and_no_agent_gets_the_token(craftd, telegram):
    craftd.agent("env; touch new", sandbox=False)
    craftd.project(
        edit=task("Look around"),
        greedy=task("Look around", env="TELEGRAM_BOT_TOKEN"),
        renamed=task("Look around", env="API"),
        echo=task(run='echo "$TELEGRAM_BOT_TOKEN"', env="TELEGRAM_BOT_TOKEN"),
    )
    change = craftd.run("edit")
    assert "CRAFT_RUN=" in change["summary"] and "BOT_TOKEN" not in change["summary"]
    assert "which no agent gets" in craftd.run("greedy")["error"]
    write_secrets(craftd.home, {"TELEGRAM_BOT_TOKEN": TOKEN, "API": f"/bot{TOKEN}/"})
    assert "API holds a secret of the [telegram]" in craftd.run("renamed")["error"]
    craftd.settings["agents"]["script"]["env"] = {"BOT": TOKEN}
    craftd.configure()
    assert "BOT holds a secret" in craftd.run("edit")["error"]
    telegram.ask("/run echo", "succeeded\n[secret]")

    craftd.agent("echo 'Do harm' > .craft/tasks/planted.md", sandbox=False)
    craftd.save("writer", task("Write", workspace="project"))
    craftd.run("writer")
    assert not telegram.next("waits for approval").buttons
    telegram.ask("/run planted", "planted is held")
    telegram.ask("/approve planted", "There is no /approve")
    telegram.ask(f"/apply {change['id']}", "There is no /apply")
    assert (craftd.state("planted"), craftd.show(change["id"])["change"]) == ("held", "waiting")
