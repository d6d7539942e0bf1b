"""The user's tool hooks, reached through one Codex hook for each moment.

Codex skips a hook that it does not trust, and runs the tool when a hook fails. Both are closed off here.
"""

import shlex

from craftd.agents.codex.tools import tool_calls
from craftd.agents.driver import Json, Turn
from craftd.agents.events import Called, Returned
from craftd.agents.hooking import PATIENCE, answer_after, answer_before, moments
from craftd.agents.stdio import MALFORMED
from craftd.core.errors import CraftError
from craftd.core.hooks import Ruling

# Only exit code 2 with a reason blocks a call.
OR_BLOCK = "{ echo 'craftd could not run its hooks.' >&2; exit 2; }"
HOOKED_ITEMS = ("commandExecution", "fileChange", "mcpToolCall")
CANNOT_CHANGE = "A hook wants other input for this call, and Codex cannot change it: "


class Guard:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._allowed: set[str] = set()
        self._moments = moments(turn.hooks)
        self._command = shlex.join(["/bin/sh", "-c", f"({turn.host.relay(self._relay)}) || {OR_BLOCK}"])

    def overrides(self) -> Json:
        overrides: Json = {}
        hook = {"type": "command", "command": self._command, "timeout": PATIENCE}
        for moment in self._moments:
            overrides |= {"features.hooks": True, f"hooks.{moment}": [{"hooks": [hook]}]}
        # Neither what is typed into an open terminal nor a search on OpenAI's side passes a hook.
        if self._turn.hooks.guards("Bash"):
            overrides["features.unified_exec_tty"] = False
        if self._turn.hooks.guards("WebSearch") or self._turn.hooks.guards("WebFetch"):
            overrides["web_search"] = "disabled"
        return overrides

    def trust(self, listed: list[Json]) -> Json:
        """The settings that arm craftd's hooks, given those that Codex has loaded."""
        ours = [it for it in listed if it["source"] == "sessionFlags" and it.get("command") == self._command]
        if len(ours) < len(self._moments):
            raise CraftError(
                "Codex did not load craftd's hooks, so yours could not run.",
                "Update Codex, and check that its requirements.toml allows hooks.",
            )
        return {
            "hooks.state": {it["key"]: {"enabled": True, "trusted_hash": it["currentHash"]} for it in ours}
        }

    def missed(self, item: Json) -> bool:
        """Has Codex begun a call that the hooks did not allow?"""
        armed = "PreToolUse" in self._moments
        return armed and item["type"] in HOOKED_ITEMS and item["id"] not in self._allowed

    async def _relay(self, hooked: Json) -> Json:
        is_after = hooked.get("hook_event_name") == "PostToolUse"
        return await (self._after if is_after else self._before)(hooked)

    async def _before(self, hooked: Json) -> Json:
        try:
            ruling = await self._rule(hooked)
            if not ruling.refusal:
                self._allowed.add(hooked["tool_use_id"])
        except MALFORMED as error:
            ruling = Ruling(f"craftd could not read this call for its hooks: {error!r}")
        return answer_before(ruling)

    async def _rule(self, hooked: Json) -> Ruling:
        said, changed = [], None
        for call in tool_calls(hooked):
            refusal, given, context = await self._turn.hooks.before(call)
            changed = given if given != call.input else None
            if changed and call.tool != hooked["tool_name"]:  # there is no way back from a translation
                refusal = refusal or f"{CANNOT_CHANGE}{changed}"
            if refusal:  # Codex reports nothing of a call that it never began
                self._turn.host.emit(Called(call.id, call.tool, call.input))
                self._turn.host.emit(Returned(call.id, refusal, failed=True))
                return Ruling(refusal)
            said.append(context)
        return Ruling("", changed, "\n".join(filter(None, said)))

    async def _after(self, hooked: Json) -> Json:
        said = [
            await self._turn.hooks.after(call, hooked.get("tool_response")) for call in tool_calls(hooked)
        ]
        return answer_after("\n".join(filter(None, said)))
