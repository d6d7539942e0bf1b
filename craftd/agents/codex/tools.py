"""Codex's tool calls, under Claude Code's names and inputs."""

import re

from craftd.agents.driver import Json
from craftd.agents.patches import ACTION, absolute, calls_in
from craftd.core.hooks import ToolCall

# Codex lets a header be indented. A line of context that looks like one only gets the hooks asked once more.
HEADER = re.compile(rf"^[^\S\n]*{ACTION} (.*)\n?", re.MULTILINE)


def tool_calls(hooked: Json) -> list[ToolCall]:
    """What a hook's input amounts to."""
    tool, given, name = hooked["tool_name"], hooked["tool_input"], hooked.get("tool_use_id", "")
    cwd = hooked.get("workspace_cwd") or hooked["cwd"]
    if tool == "apply_patch":
        return calls_in(given["command"], HEADER, cwd, name) or [ToolCall(tool, given, name)]
    if tool == "view_image":
        return [ToolCall("Read", {"file_path": absolute(given["path"], cwd)}, name)]
    tool = "Agent" if tool.endswith("spawn_agent") and not tool.startswith("mcp__") else tool
    return [ToolCall(tool, given if isinstance(given, dict) else {"input": given}, name)]
