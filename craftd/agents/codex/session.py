"""One turn with Codex's app-server: logging in, opening the conversation, and messages sent on the way."""

import asyncio
import contextlib
import uuid

from craftd import __version__
from craftd.agents.codex import settings
from craftd.agents.codex.files import LENT_LOGIN, home_of
from craftd.agents.codex.guard import Guard
from craftd.agents.codex.login import Login, lent
from craftd.agents.codex.translate import DISCOVERY, Translator, refusal
from craftd.agents.codex.unreported import charge_unreported
from craftd.agents.driver import Json, Turn
from craftd.agents.events import Finished, Started
from craftd.agents.stdio import NO_SUCH_METHOD, Exited, Rpc, RpcError

BILLING = {"chatgpt": "subscription", "apiKey": "api key"}
# Codex refreshes an old login as it starts. Two that did so at once would spend the same token twice.
_STARTING = asyncio.Lock()


async def take_turn(turn: Turn) -> Finished:
    with lent(home_of(turn.env), turn.temp) as login:
        if turn.session:
            charge_unreported(turn, turn.session)  # after a crash
        return await _Session(turn, login).run()


class _Session:
    def __init__(self, turn: Turn, login: Login) -> None:
        self._turn = turn
        self._login = login
        self._rpc = Rpc(turn.host, self._receive, _decline)
        self._guard = Guard(turn)
        self._translator = Translator()
        self._finished: asyncio.Future[Finished] = asyncio.get_running_loop().create_future()
        self._running = ""  # Codex's id for the turn
        self._unread: dict[str, str] = {}  # messages that the model has not answered yet
        self._recorded: set[str] = set()  # those of them that its next request will hold

    async def run(self) -> Finished:
        async with self._rpc:
            try:
                finished = await self._converse()
            except Exited:
                return self._rpc.failure("Codex")
            except RpcError as error:
                return refusal(str(error))
            except asyncio.CancelledError:
                charge_unreported(self._turn, self._translator.thread)
                raise
            if not finished.fault:
                await self._leave()
            return finished

    async def _converse(self) -> Finished:
        login = await self._start()
        if login["requiresOpenaiAuth"] and not login["account"]:
            return Finished("Codex is not logged in.", "login")
        opened = await self._open()
        self._translator.thread = opened["thread"]["id"]
        billing = BILLING.get((login["account"] or {}).get("type", ""), opened["modelProvider"])
        self._turn.host.emit(Started(self._translator.thread, opened["model"], billing))
        finished = await self._ask(self._turn.prompt)
        while self._unread and not finished.fault:  # they came too late for that turn
            late, self._unread = self._unread.values(), {}
            self._finished = asyncio.get_running_loop().create_future()
            finished = await self._ask("\n\n".join(late))
        return finished

    async def _start(self) -> Json:
        arguments = settings.arguments(self._turn, self._guard.overrides())
        self._login.sync()
        async with _STARTING if self._login.expires else contextlib.nullcontext():
            self._login.sync()
            await self._rpc.start(arguments, {LENT_LOGIN: str(self._login.copy)})
            await self._greet()
            account = await self._account()
            self._login.sync()
            return account

    async def _greet(self) -> None:
        client = {"name": "craftd", "version": __version__}
        await self._rpc.call("initialize", {"clientInfo": client, "capabilities": {"experimentalApi": True}})
        self._rpc.notify("initialized", {})
        if key := self._turn.secrets.get(settings.KEY):
            await self._rpc.call("account/login/start", {"type": "apiKey", "apiKey": key})

    async def _account(self) -> Json:
        try:
            return dict(await self._rpc.call("account/read", {}))
        except RpcError as error:
            if DISCOVERY not in str(error):
                raise
            # The turn may work all the same.
            return {"requiresOpenaiAuth": True, "account": {"type": "chatgpt"}}

    async def _open(self) -> Json:
        turn, call = self._turn, self._rpc.call
        config = (await call("config/read", {"cwd": str(turn.cwd)}))["config"]
        [listed] = (await call("hooks/list", {"cwds": [str(turn.cwd)]}))["data"]
        options = settings.thread_options(turn, config, self._guard.trust(listed["hooks"]))
        if turn.session:
            return dict(
                await call("thread/resume", {"threadId": turn.session, "excludeTurns": True, **options})
            )
        return dict(await call("thread/start", options))

    async def _ask(self, text: str) -> Finished:
        started = await self._rpc.call(
            "turn/start", {**self._message(text), "effort": self._turn.effort or None}
        )
        self._running = started["turn"]["id"]
        self._turn.host.accept_messages(self._deliver)
        finished: Finished = await self._rpc.expect(self._finished)
        return finished

    async def _leave(self) -> None:
        """`codex resume` takes up a conversation's last permissions, and outside has no other sandbox."""
        usual = {"approvalPolicy": "on-request", "sandboxPolicy": {"type": "workspaceWrite"}}
        with contextlib.suppress(RpcError, Exited):
            await self._rpc.call("thread/settings/update", {"threadId": self._translator.thread, **usual})
        await self._rpc.finish()

    async def _deliver(self, text: str) -> bool:
        if self._finished.done():
            return False
        self._unread[name := str(uuid.uuid4())] = text
        steer = {**self._message(text), "expectedTurnId": self._running, "clientUserMessageId": name}
        with contextlib.suppress(RpcError, Exited):  # it stays unread, and so gets a turn of its own
            await self._rpc.call("turn/steer", steer)
        return True

    def _message(self, text: str) -> Json:
        return {"threadId": self._translator.thread, "input": [{"type": "text", "text": text}]}

    def _receive(self, method: str, params: Json) -> None:
        if not method.lower().endswith("delta"):
            self._login.sync()
        if method == "item/started":
            self._notice(params["item"], params["threadId"])
        for event in self._translator.translate(method, params):
            if isinstance(event, Finished):
                self._end(event)
            else:
                self._turn.host.emit(event)

    def _notice(self, item: Json, thread: str) -> None:
        if self._guard.missed(item):
            self._end(Finished("Codex began a tool call that your hooks had not allowed.", "error"))
        elif item["type"] == "userMessage":
            self._recorded.add(item.get("clientId", ""))
        elif thread == self._translator.thread:
            self._unread = {name: text for name, text in self._unread.items() if name not in self._recorded}

    def _end(self, finished: Finished) -> None:
        if not self._finished.done():
            self._finished.set_result(finished)


async def _decline(method: str, _params: Json) -> Json:
    """Nobody is there to answer a question, and Codex would wait for ever."""
    if method == "mcpServer/elicitation/request":
        return {"action": "decline"}
    raise RpcError({"code": NO_SUCH_METHOD, "message": "Nobody is there to answer. Use `craftd tool ask`."})
