"""What the socket's statuses and triggers mean, for the daemon and its clients alike. It imports nothing."""

GOING = ("active", "waiting", "usageLimited")  # goals that take another turn with no word from the user
STUCK = ("blocked", "budgetLimited")  # goals that only the user can move on
FINISHED = ("complete", "ended")

_LABELS = {
    "budgetLimited": "out of budget",
    "usageLimited": "at a usage limit",
    "planned": "awaits approval",
    "review": "ready for review",
}
CAUSES = {
    "manual": "you asked",
    "watch": "a file changed",
    "schedule": "it was due",
    "message": "you replied",
    "post": "a webhook's message",
    "goal": "a goal's turn",
    "loop": "a loop's turn",
    "campaign": "part of a campaign",
    "plan": "planning a campaign",
    "helper": "a helper's turn",
}


def label(status: str) -> str:
    return _LABELS.get(status, status)
