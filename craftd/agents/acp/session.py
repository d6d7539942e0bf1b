"""One turn over the Agent Client Protocol."""

import asyncio

from craftd import __version__
from craftd.agents.acp.faults import failure
from craftd.agents.acp.program import Program
from craftd.agents.acp.updates import Updates
from craftd.agents.driver import Json, Turn
from craftd.agents.events import Finished, Started
from craftd.agents.stdio import MALFORMED, NO_SUCH_METHOD, Exited, Rpc, RpcError
from craftd.core.errors import CraftError

VERSION = 1
# With no files or terminals on offer, an agent uses its own, which are in the sandbox.
GREETING = {
    "protocolVersion": VERSION,
    "clientCapabilities": {},
    "clientInfo": {"name": "craftd", "version": __version__},
}
CANCELLED = {"outcome": {"outcome": "cancelled"}}
REFUSED = "A hook, not the user, stopped your {tool} call: {reason}\nCarry on with the task."


async def take_turn(program: type[Program], turn: Turn) -> Finished:
    return await _Session(program, turn).run()


class _Session:
    def __init__(self, program: type[Program], turn: Turn) -> None:
        self._turn = turn
        self._name = turn.agent.name
        self._program = program(turn, self._give_up)
        self._updates = Updates(self._program, turn.host.emit)
        self._rpc = Rpc(turn.host, self._hear, self._answer)
        self._given_up: asyncio.Future[Finished] = asyncio.get_running_loop().create_future()
        self._prompted = False
        self._refusal = ""  # what the model has yet to be told

    async def run(self) -> Finished:
        arguments, variables = self._program.launch()
        async with self._rpc:
            await self._rpc.start([*self._turn.command, *arguments], {**self._turn.secrets, **variables})
            talk = asyncio.ensure_future(self._converse())
            try:
                await asyncio.wait([talk, self._given_up], return_when=asyncio.FIRST_COMPLETED)
            finally:
                talk.cancel()
                await asyncio.gather(talk, return_exceptions=True)
            if self._prompted:  # it ended with no result
                self._updates.close(None)
            return (self._given_up if self._given_up.done() else talk).result()

    async def _converse(self) -> Finished:
        try:
            opened = await self._open()
            if opened is None:
                return Finished(f"{self._name} no longer has the conversation.", "forgotten")
            await self._configure(opened)
            return await self._work(opened["sessionId"])
        except RpcError as error:
            return failure(error)
        except Exited:
            return self._rpc.failure(self._name)
        except MALFORMED as error:
            return Finished(f"{self._name} gave an answer that is not ACP: {error!r}", "error")

    async def _open(self) -> Json | None:
        greeting = await self._rpc.call("initialize", GREETING)
        if (version := greeting["protocolVersion"]) != VERSION:
            raise CraftError(
                f"{self._name} speaks version {version} of ACP, not {VERSION}.", "Update craftd."
            )
        place = {"cwd": str(self._turn.cwd), "mcpServers": []}
        if not self._turn.session:
            return dict(await self._rpc.call("session/new", place))
        return await self._resume(
            greeting.get("agentCapabilities") or {}, place | {"sessionId": self._turn.session}
        )

    async def _resume(self, able: Json, which: Json) -> Json | None:
        resumes = (able.get("sessionCapabilities") or {}).get("resume") is not None
        if not (resumes or able.get("loadSession")):
            return None
        try:  # loading replays the whole conversation, which resuming spares
            opened = await self._rpc.call("session/resume" if resumes else "session/load", which)
            return dict(opened or {}) | which
        except RpcError as error:
            if failure(error).fault == "error":  # no two agents say "not found" alike
                return None
            raise

    async def _configure(self, opened: Json) -> None:
        turn, session = self._turn, {"sessionId": opened["sessionId"]}
        self._program.check()
        models = opened.get("models") or {}  # the way before config options
        if turn.model and models and not _option(opened, "model"):
            await self._rpc.call("session/set_model", session | {"modelId": turn.model})
        elif turn.model:
            opened = await self._choose(opened, "model", "model", turn.model) | session
        if turn.effort:
            await self._choose(opened, "thought_level", "effort", turn.effort)
        model = turn.model or _option(opened, "model").get("currentValue") or models.get("currentModelId")
        turn.host.emit(Started(opened["sessionId"], model, self._program.billing(model)))

    async def _choose(self, opened: Json, category: str, key: str, value: str) -> Json:
        """Gives the options as they are now: the choice of effort depends on the model."""
        problem = f"The agent {self._name} does not offer the {key} {value}."
        if not (option := _option(opened, category)):
            raise CraftError(problem, f"Remove `{key}` from the task.")
        choice = {"sessionId": opened["sessionId"], "configId": option["id"], "value": value}
        try:
            return dict(await self._rpc.call("session/set_config_option", choice))
        except RpcError as error:
            offered = [it["value"] for group in option["options"] for it in group.get("options", [group])]
            raise CraftError(problem, f"Use one such as {', '.join(offered[:8])}.") from error

    async def _work(self, session: str) -> Finished:
        # The protocol has no system prompt. Put first, the instructions also keep "/" from being a command.
        why, said = await self._prompt(session, f"{self._turn.instructions}\n\n{self._turn.prompt}".strip())
        while self._refusal:
            why, said = await self._prompt(session, self._refusal)
        await self._rpc.finish()
        if why == "end_turn":
            return Finished(said)
        return Finished(f"{self._name} stopped: {why}\n{said}".strip(), "error")

    async def _prompt(self, session: str, text: str) -> tuple[str, str]:
        """Why it stopped, and its last message."""
        self._prompted, self._refusal = True, ""
        prompt = [{"type": "text", "text": text}]
        result = await self._rpc.call("session/prompt", {"sessionId": session, "prompt": prompt})
        self._prompted = False
        return result["stopReason"], self._updates.close(result.get("usage"))

    def _give_up(self, finished: Finished) -> None:
        if not self._given_up.done():
            self._given_up.set_result(finished)

    def _hear(self, method: str, params: Json) -> None:
        if method != "session/update":
            self._program.hear(method, params)
        elif self._prompted:  # what comes earlier is a replay
            self._program.hear(method, params)
            self._updates.take(params["update"])

    async def _answer(self, method: str, params: Json) -> Json:
        if method != "session/request_permission":
            raise RpcError({"code": NO_SUCH_METHOD, "message": f"craftd does not offer {method}"})
        call = self._updates.asked_about(params["toolCall"])
        if not self._refusal and (reason := await self._program.refusal(call)):
            # A rejection has no room for a reason, so the prompt is stopped and another brings it.
            self._refusal = REFUSED.format(tool=call.tool, reason=reason)
            self._rpc.notify("session/cancel", {"sessionId": params["sessionId"]})
        # Never "always", which the agent might save, and would stop it asking.
        once = [option["optionId"] for option in params["options"] if option["kind"] == "allow_once"]
        if self._refusal or not once:
            return CANCELLED
        return {"outcome": {"outcome": "selected", "optionId": once[0]}}


def _option(opened: Json, category: str) -> Json:
    return next((it for it in opened.get("configOptions") or () if it.get("category") == category), {})
