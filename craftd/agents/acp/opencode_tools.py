"""opencode's tool calls, put to the user's hooks under Claude Code's names."""

import re

from craftd.agents.driver import Json, Turn
from craftd.agents.patches import ACTION, absolute, calls_in
from craftd.core.hooks import ToolCall

NAMES = {
    **{name.lower(): name for name in ("Bash", "Read", "Write", "Edit", "Glob", "Grep", "Skill")},
    **{name.lower(): name for name in ("WebFetch", "WebSearch", "TodoWrite")},
    "task": "Agent",
}
KEYS = {
    "filePath": "file_path",
    "oldString": "old_string",
    "newString": "new_string",
    "replaceAll": "replace_all",
}
OWN_KEYS = {theirs: own for own, theirs in KEYS.items()}
HEADER = re.compile(rf"^{ACTION}(.*)$", re.MULTILINE)


class Tools:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._context: dict[str, list[str]] = {}  # what guards said, until the call's result can carry it

    def translate(self, tool: str, given: Json, number: str) -> list[ToolCall]:
        """A patch is one call for each file, so that a hook on `Edit|Write` sees them all."""
        cwd = self._turn.cwd
        if tool == "apply_patch" and (calls := calls_in(given.get("patchText", ""), HEADER, cwd, number)):
            return calls
        if tool in NAMES:
            given = {KEYS.get(key, key): value for key, value in given.items()}
            if "file_path" in given:
                given["file_path"] = absolute(given["file_path"], cwd)
        return [ToolCall(NAMES.get(tool) or self._served(tool), given, number)]

    async def answer(self, question: Json) -> Json:
        tool, number = question["tool"], question["id"]
        calls = self.translate(tool, question["args"], number)
        if "response" not in question:
            return await self._rule(tool, calls)
        said = [await self._turn.hooks.after(call, question["response"]) for call in calls]
        return {"text": "\n".join(filter(None, [*self._context.pop(number, ()), *said]))}

    async def _rule(self, tool: str, calls: list[ToolCall]) -> Json:
        for call in calls:
            ruling = await self._turn.hooks.before(call)
            if ruling.refusal:
                return {"refusal": ruling.refusal}
            self._context.setdefault(call.id, []).append(ruling.context)
            if ruling.input and tool == "apply_patch":
                return {"refusal": "A hook would change this patch, which cannot be done."}
            if ruling.input:
                keys = OWN_KEYS if tool in NAMES else {}
                return {"args": {keys.get(key, key): value for key, value in ruling.input.items()}}
        return {}

    def _served(self, tool: str) -> str:
        """An MCP server's tool is named SERVER_TOOL."""
        for server in sorted(self._turn.mcp, key=len, reverse=True):
            if tool.startswith(prefix := re.sub(r"[^\w-]", "_", server, flags=re.ASCII) + "_"):
                return f"mcp__{server}__{tool.removeprefix(prefix)}"
        return tool
