"""Codex's notifications as events."""

import contextlib
import shlex
from collections.abc import Iterator

from craftd.agents.driver import Json
from craftd.agents.events import Called, Event, Fault, Finished, Returned, Said, Spent
from craftd.core.faults import is_network_fault
from craftd.core.run import Usage

LIMITS = (
    "usageLimitExceeded",
    "apiKeySpendLimitExceeded",
    "projectSpendLimitExceeded",
    "organizationSpendLimitExceeded",
)
PASSING = (
    *("rateLimitExceeded", "serverOverloaded", "internalServerError", "flexUnavailable"),
    *("httpConnectionFailed", "responseStreamConnectionFailed", "responseStreamDisconnected"),
    "responseTooManyFailedAttempts",
)
FORGOTTEN = ("no rollout found", "invalid session id", "failed to read thread", "is archived")
DISCOVERY = "workspace routing discovery"  # a request that comes first with a ChatGPT login
CUT_OFF = ("stream disconnected", f"{DISCOVERY} failed", f"{DISCOVERY} timed out")
# Codex tries five times over WebSockets, then as often over HTTP, unless its settings ask for more.
MOST_RETRIES = 12
LONGEST_SCRIPT = 100_000  # characters; shlex slows with the square of a word's length


class Translator:
    def __init__(self) -> None:
        self.thread = ""  # any other is a nested agent's
        self._turns: set[str] = set()
        self._totals: dict[str, Usage] = {}
        self._results: list[Returned] = []
        self._reply = ""
        self._resets_at: float | None = None
        self._retries = 0

    def translate(self, method: str, params: Json) -> Iterator[Event]:
        """Codex counts a request only after its tools. Their results wait, so a budget sees the count."""
        for event in self._events(method, params, params.get("threadId") == self.thread):
            if isinstance(event, Returned):
                self._results.append(event)
                continue
            results, self._results = self._results, []
            if isinstance(event, Spent):
                yield event
                yield from results
            else:
                yield from results
                yield event

    def _events(self, method: str, params: Json, own: bool) -> Iterator[Event]:
        match method, params:
            case "turn/started", {"turn": {"id": name}}:
                self._turns.add(name)
            case "item/started", {"item": item}:
                self._retries = 0
                yield from _calls(item)
            case "item/completed", {"item": {"type": "agentMessage", "text": text}} if own:
                self._reply = text
                yield Said(text)
            case "item/completed", {"item": item}:
                failed = item.get("status") in ("failed", "declined")
                yield from (Returned(call.id, _output(item), failed) for call in _calls(item))
            case "thread/tokenUsage/updated", _:
                yield from self._spend(params)
            case "account/rateLimits/updated", {"rateLimits": limits}:
                windows = filter(None, (limits.get("primary"), limits.get("secondary")))
                resets = (it.get("resetsAt") for it in windows if it["usedPercent"] >= 100)
                self._resets_at = max(filter(None, resets), default=None)
            case "error", {"willRetry": True, "error": error} if own:
                self._retries += 1
                # One retry covers a token being refreshed.
                if self._retries > (1 if _fault(error) == "login" else MOST_RETRIES):
                    yield Finished(error.get("additionalDetails") or error["message"], _fault(error))
            case "turn/completed", {"turn": turn} if own:
                yield self._finish(turn)

    def _spend(self, params: Json) -> Iterator[Spent]:
        """Totals are replayed on resume, repeated after an error, and inherited by a nested agent."""
        before, total = self._totals.get(params["threadId"]), _usage(params["tokenUsage"]["total"])
        self._totals[params["threadId"]] = total
        if params["turnId"] in self._turns and total != before:
            self._retries = 0
            yield Spent(total.beyond(before) if before else _usage(params["tokenUsage"]["last"]))

    def _finish(self, turn: Json) -> Finished:
        if turn["status"] == "completed":
            return Finished(self._reply)
        error = turn.get("error") or {"message": f"Codex stopped: {turn['status']}"}
        fault = _fault(error)
        return Finished(error["message"], fault, self._resets_at if fault == "limit" else None)


def refusal(why: str) -> Finished:
    """What to make of an error in reply to a request."""
    forgotten = any(words in why for words in FORGOTTEN)
    return Finished(f"Codex refused: {why}", "forgotten" if forgotten else _fault({"message": why}))


def _fault(error: Json) -> Fault:
    kind, status, text = error.get("codexErrorInfo"), None, error["message"]
    if isinstance(kind, dict):
        [(kind, details)] = kind.items()
        status = details.get("httpStatusCode")
    if kind in LIMITS:
        return "limit"
    if kind == "unauthorized" or status == 401 or f"{DISCOVERY} unauthorized" in text:
        return "login"
    if status:
        return "passing" if status in (408, 429) or status >= 500 else "error"
    cut_off = any(words in text for words in CUT_OFF) or is_network_fault(text)
    return "passing" if kind in PASSING or cut_off else "error"


def _calls(item: Json) -> Iterator[Called]:
    match item["type"]:
        case "commandExecution":
            yield Called(item["id"], "Bash", {"command": _script(item["command"])})
        case "fileChange":
            for number, change in enumerate(item["changes"]):
                tool, key = ("Write", "content") if change["kind"]["type"] == "add" else ("Edit", "diff")
                yield Called(
                    f"{item['id']}.{number}", tool, {"file_path": change["path"], key: change["diff"]}
                )
        case "mcpToolCall":
            yield Called(item["id"], f"mcp__{item['server']}__{item['tool']}", item["arguments"] or {})
        case "webSearch":
            yield Called(item["id"], "WebSearch", {"query": item["query"]})
        case "imageView":
            yield Called(item["id"], "Read", {"file_path": item["path"]})
        case "subAgentActivity" if item["kind"] == "started":
            yield Called(item["id"], "Agent", {"description": item["agentPath"]})


def _script(command: str) -> str:
    """What the model wrote, without the shell that Codex puts around it."""
    with contextlib.suppress(ValueError):
        match shlex.split(command) if len(command) <= LONGEST_SCRIPT else []:
            case [_, "-c" | "-lc", script]:
                return script
    return command


def _output(item: Json) -> str:
    match item:
        case {"aggregatedOutput": str(text)} | {"error": {"message": str(text)}}:
            return text
        case {"result": {"content": list(parts)}}:
            return "\n".join(part.get("text", "") for part in parts)
    return ""


def _usage(counts: Json) -> Usage:
    """Its input includes what was written to the cache or read from it, and its output the reasoning."""
    written, read = counts.get("cacheWriteInputTokens", 0), counts["cachedInputTokens"]
    return Usage(max(counts["inputTokens"] - written - read, 0), counts["outputTokens"], written, read)
