"""One turn with the Claude Code program: its arguments, its requests, and messages sent on the way."""

import asyncio
import json
import uuid

from craftd.agents.claude.files import mcp_servers
from craftd.agents.claude.translate import Translator
from craftd.agents.driver import Json, Turn
from craftd.agents.events import Finished
from craftd.agents.hooking import PATIENCE, answer_after, answer_before, moments
from craftd.agents.stdio import MALFORMED, Channel, Exited
from craftd.core.hooks import Ruling, ToolCall

# Scheduling and worktrees are craftd's job, and nobody is there to answer a question or approve a plan.
TOOLS_OFF = (
    "CronCreate,CronDelete,CronList,ScheduleWakeup,EnterWorktree,ExitWorktree,"
    "AskUserQuestion,EnterPlanMode,ExitPlanMode"
)
PROTOCOL = (
    *("-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"),
    # Answering each request works for every user; the flag that skips them is refused to root.
    *("--permission-mode", "manual", "--permission-prompt-tool", "stdio"),
    *("--include-partial-messages", "--replay-user-messages", "--strict-mcp-config"),
    *("--disallowed-tools", TOOLS_OFF),
)


async def take_turn(turn: Turn) -> Finished:
    return await _Session(turn).run()


class _Session:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._channel = Channel(turn.host, self._receive)
        self._translator = Translator()
        self._finished: asyncio.Future[Finished] = asyncio.get_running_loop().create_future()
        self._unread: set[str] = set()

    async def run(self) -> Finished:
        turn, channel = self._turn, self._channel
        hooks = {name: [{"hookCallbackIds": [name], "timeout": PATIENCE}] for name in moments(turn.hooks)}
        async with channel:
            await channel.start(self._arguments(), {**turn.secrets, "DISABLE_AUTOUPDATER": "1"})
            start = {"subtype": "initialize", "hooks": hooks}
            channel.send({"type": "control_request", "request_id": "start", "request": start})
            channel.send({"type": "user", "message": {"role": "user", "content": turn.prompt}})
            turn.host.accept_messages(self._deliver)
            try:
                finished: Finished = await channel.expect(self._finished)
            except Exited:
                return channel.failure("Claude Code")
            if finished.fault not in ("login", "limit"):
                await channel.finish()
            return finished

    def _arguments(self) -> list[str]:
        turn = self._turn
        options = {
            "append-system-prompt": turn.instructions,
            "resume": turn.session,
            "model": turn.model,
            "effort": turn.effort,
        }
        if turn.mcp:  # in a file, since a server's settings may hold its key
            file = turn.temp / f"mcp-{uuid.uuid4()}.json"
            file.write_text(json.dumps({"mcpServers": mcp_servers(turn.mcp, turn.repo, turn.env)}))
            options["mcp-config"] = str(file)
        return [*turn.command, *PROTOCOL, *(f"--{name}={value}" for name, value in options.items() if value)]

    async def _deliver(self, text: str) -> bool:
        if self._finished.done():
            return False
        self._unread.add(name := str(uuid.uuid4()))
        self._channel.send({"type": "user", "uuid": name, "message": {"role": "user", "content": text}})
        return True

    def _receive(self, message: Json) -> None:
        if message["type"] == "control_request":
            self._channel.spawn(self._answer(message["request_id"], message["request"]))
        elif message.get("isReplay"):
            self._unread.discard(message.get("uuid", ""))
        for event in self._translator.translate(message):
            if not isinstance(event, Finished):
                self._turn.host.emit(event)
            # A message that came too late for this result gets one of its own.
            elif not self._finished.done() and (event.fault or not self._unread):
                self._finished.set_result(event)

    async def _answer(self, name: str, request: Json) -> None:
        try:
            reply = {"subtype": "success", "response": await self._decide(request)}
        except MALFORMED as error:
            reply = {"subtype": "error", "error": repr(error)}
            if request.get("callback_id") == "PreToolUse":  # an error would let the tool run
                reply = {"subtype": "success", "response": answer_before(Ruling(repr(error)))}
        self._channel.send({"type": "control_response", "response": {"request_id": name, **reply}})

    async def _decide(self, request: Json) -> Json:
        if request["subtype"] == "can_use_tool":  # the hooks have spoken, and the sandbox sets the bounds
            return {"behavior": "allow", "updatedInput": request["input"]}
        given = request["input"]
        call = ToolCall(given["tool_name"], given["tool_input"], given.get("tool_use_id", ""))
        if request["callback_id"] == "PreToolUse":
            return answer_before(await self._turn.hooks.before(call))
        return answer_after(await self._turn.hooks.after(call, given.get("tool_response")))
