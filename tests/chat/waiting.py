from tests.support.basics import until
from tests.support.chat import ANN


def connection(craftd, state="connected"):
    return until(lambda: [it for it in craftd.call("daemon.status")["connections"] if it["state"] == state])[
        0
    ]


def delivery(craftd, user=ANN):
    channels = craftd.call("daemon.status")["notifications"]
    return next((it for it in channels if it["channel"].endswith(f":{user}")), None)


def settled(craftd):
    until(lambda: not delivery(craftd)["pending"])


def log(craftd):
    return (craftd.home / "logs" / "craftd.log").read_text()
