import contextlib
import json
import re
import threading
import time

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support.chat import TOKEN, Sent, Service, units

CHAT = 500_000  # a user's private channel is this plus their id
BOT = {"id": "4242", "username": "shop_bot", "bot": True}


def visible(marked):
    styled = r"\\(\W|_)|```\n(.*?)\n```|`([^`]+)`|\*\*"
    return re.sub(styled, lambda it: it[1] or it[2] or it[3] or "", marked, flags=re.S).replace("\u200b", "")


class Discord(Service):
    name = "discord"
    limit = 2000

    def __init__(self):
        super().__init__()
        self.history = []
        self.openings = []  # "identify" or "resume"
        self.closes = []  # the codes that the bot closed with
        self.beats = 0
        self.next_is_dead = False  # the next socket wants quick heartbeats, and answers none
        self.sessions_left = 1000
        self.last_allowed = False  # the next send uses up the channel's allowance
        self.loses_confirmation = False
        self._nonces = {}
        self._session = None  # its id
        self._events = []  # of the session
        self._socket = None
        self._gateway = serve(self._talk, "127.0.0.1", 0, ping_interval=None, close_timeout=1)
        self._gateway_url = f"ws://127.0.0.1:{self._gateway.socket.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self._gateway.serve_forever, daemon=True).start()
        return super().__enter__()

    def __exit__(self, *_):
        self._gateway.shutdown()
        super().__exit__()

    def write(self, user, text, reply_to=None, age=0, group=False):
        replied = {"type": 19, "message_reference": {"message_id": str(reply_to.id)}} if reply_to else {}
        message = _message(self._snowflake(age), user, _user(user)) | {"content": text, **replied}
        with self.changed:
            self.history.append(message | ({"guild_id": "77", "channel_id": "78"} if group else {}))
            self._dispatch("MESSAGE_CREATE", self.history[-1])

    def press(self, user, sent, label, age=0):
        who = {"user": _user(user)} if user == sent.user else {"member": {"user": _user(user)}}
        press = {"id": str(self._snowflake(age)), "type": 3, "token": "receipt", **who}
        data = {"custom_id": sent.buttons[label], "component_type": 2}
        self._dispatch("INTERACTION_CREATE", {**press, "data": data, "message": _message(sent.id, sent.user)})

    def tell(self, op, data=None):
        self._socket.send(json.dumps({"op": op, "d": data, "s": None, "t": None}))

    def hang_up(self, code, *, ends_session=False):
        with self.changed:
            socket, self._socket = self._socket, None
            self._session = None if ends_session else self._session
        socket.close(code)

    def answer(self, request, body):
        if request.headers["authorization"] != f"Bot {TOKEN}":
            return self.refusal(401)
        self.require(re.match(r"DiscordBot \(.+, .+\)", request.headers["user-agent"]), "the user agent")
        match request.command, request.path.partition("?")[0].split("/")[1:]:
            case "GET", ["gateway", "bot"]:
                allowance = {"total": 1000, "remaining": self.sessions_left, "reset_after": 50}
                return 200, {"url": self._gateway_url, "session_start_limit": allowance}
            case "POST", ["users", "@me", "channels"]:
                return 200, {"id": str(CHAT + int(body["recipient_id"])), "type": 1}
            case "GET", ["channels", chat, "messages"]:
                return 200, [it for it in reversed(self.history) if it["channel_id"] == chat][:50]
            case "POST", ["channels", chat, "messages"]:
                return self.scripted_refusal() or self._create(int(chat) - CHAT, body)
            case "PATCH", ["channels", _, "messages", message]:
                [sent] = [it for it in self.sent if it.id == int(message)]
                sent.disarmed = body == {"components": []}
                return 200, _message(sent.id, sent.user)
            case "POST", ["interactions", press, "receipt", "callback"] if body == {"type": 6}:
                self.acknowledged.append(press)
                return 204, ""
        self.require(False, request.path)
        return self.refusal(404)

    def refusal(self, status):
        if status == 502:
            return status, "<h1>Bad Gateway</h1>"
        limit = {"retry_after": 1.0, "global": False} if status == 429 else {}
        return status, {"message": f"Refused Bot {TOKEN}", "code": 0, **limit}

    def _create(self, user, body):
        raw, rows = body["content"], [row["components"] for row in body["components"]]
        self.require(raw.strip() and units(raw) <= self.limit, "a text is 1 to 2,000 units")
        self.require(len(rows) <= 5 and all(0 < len(row) <= 5 for row in rows), "five rows of five")
        self.require(all(0 < len(it["label"]) <= 80 for row in rows for it in row), "a label")
        self.require(body["allowed_mentions"] == {"parse": []} and body["flags"] & 4, "a mention or preview")
        self.require(len(body["nonce"]) <= 25, "a nonce")
        if not (body["enforce_nonce"] and body["nonce"] in self._nonces):
            buttons = {it["label"]: it["custom_id"] for row in rows for it in row}
            self.sent.append(Sent(self._snowflake(), user, raw, visible(raw), buttons))
            self._nonces[body["nonce"]] = _message(self.sent[-1].id, user) | {"content": raw}
            self.history.append(self._nonces[body["nonce"]])
            self._dispatch("MESSAGE_CREATE", self.history[-1])
        if self.loses_confirmation:
            self.loses_confirmation = False
            return None
        left, self.last_allowed = 0 if self.last_allowed else 4, False
        self.limited_until = 0 if left else time.monotonic() + 0.3
        headers = ("X-RateLimit-Remaining", left), ("X-RateLimit-Reset-After", 0.3)
        return 200, self._nonces[body["nonce"]], *headers

    def _talk(self, socket):
        self.require(socket.request.path.endswith("/?v=10&encoding=json"), "the version")
        socket.is_dead, self.next_is_dead = self.next_is_dead, False
        try:
            socket.send(
                json.dumps({"op": 10, "d": {"heartbeat_interval": 100 if socket.is_dead else 41_250}})
            )
            while True:
                frame = json.loads(socket.recv())
                with self.changed:
                    self._hear(socket, frame["op"], frame["d"])
        except ConnectionClosed as closed:
            self.closes.append(closed.rcvd and closed.rcvd.code)

    def _hear(self, socket, op, data):
        if op == 1:
            self.beats += 1
            if not socket.is_dead:
                socket.send('{"op": 11}')
        elif op == 2:
            self.require(data["token"] == TOKEN and data["intents"] == 4096, "identifying")
            self.require(self.sessions_left, "a session over the day's limit")
            self._socket, self._session, self._events = socket, str(next(self.numbers)), []
            self.openings.append("identify")
            ready = {"session_id": self._session, "resume_gateway_url": f"{self._gateway_url}/resume"}
            self._dispatch("READY", {"user": BOT, **ready})
        elif op == 6:
            self.require(data["token"] == TOKEN and socket.request.path.startswith("/resume"), "resuming")
            if data["session_id"] != self._session:
                return socket.send('{"op": 9, "d": false}')
            self._socket = socket
            self.openings.append("resume")
            for event in self._events[data["seq"] :]:
                socket.send(event)
            self._dispatch("RESUMED", {})
        return None

    def _dispatch(self, kind, data):
        with self.changed, contextlib.suppress(ConnectionClosed):
            self._events.append(json.dumps({"op": 0, "t": kind, "s": len(self._events) + 1, "d": data}))
            if self._socket:
                self._socket.send(self._events[-1])

    def _snowflake(self, age=0):
        return (int((time.time() - age) * 1000) - 1_420_070_400_000 << 22) + next(self.numbers)


def _user(user):
    return {"id": str(user), "username": "ann"}  # names prove nothing


def _message(id, user, author=BOT):
    return {"id": str(id), "channel_id": str(CHAT + user), "author": author, "type": 0}
