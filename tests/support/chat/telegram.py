import html
import re
import select
import time
from xml.etree import ElementTree

from tests.support.chat import TOKEN, Sent, Service, units


def visible(marked):
    """Raises if the markup is not whole."""
    root = ElementTree.fromstring(f"<m>{marked}</m>")
    assert all(it.tag in ("b", "code", "pre") and not len(it) for it in root)
    return html.unescape(re.sub("<[^>]+>", "", marked))


class Telegram(Service):
    name = "telegram"
    limit = 4096

    def __init__(self):
        super().__init__()
        self.updates = []  # not yet confirmed
        self.offset = None  # of the latest poll
        self.confirms = True
        self.trouble = None  # for polls: a status, "drop" or "silence"
        self.troubled = 0
        self.takes_markup = True
        self._update = 5000
        self._poller = None

    def write(self, user, text, reply_to=None, age=0, group=False, **fields):
        chat = {"id": -77, "type": "supergroup"} if group else {"id": user, "type": "private"}
        message = {
            "message_id": next(self.numbers),
            "chat": chat,
            "date": int(time.time() - age),
            "text": text,
        }
        replied = {"reply_to_message": _message(reply_to)} if reply_to else {}
        self._push(message={**message, "from": _user(user), **replied, **fields})

    def press(self, user, sent, label):
        press = {"id": f"press{next(self.numbers)}", "from": _user(user), "data": sent.buttons[label]}
        self._push(callback_query={**press, "message": _message(sent)})

    def upset(self, trouble):
        with self.changed:
            self.trouble = trouble
            self.changed.notify_all()

    def go_quiet_for_a_week(self):
        self._update = 7

    def answer(self, request, body):
        token, method = request.path.removeprefix("/bot").split("/")
        return getattr(self, method)(body, request) if token == TOKEN else self.refusal(401)

    def refusal(self, status, why=f"Refused at /bot{TOKEN}"):
        if status == 502:
            return status, "<h1>Bad Gateway</h1>"
        limit = {"parameters": {"retry_after": 1}} if status == 429 else {}
        return status, {"ok": False, "error_code": status, "description": why, **limit}

    def getMe(self, *_):
        return _ok({"id": 4242, "is_bot": True, "first_name": "craftd", "username": "shop_bot"})

    def getUpdates(self, body, request):
        def has_left(poller):
            return poller.connection.fileno() < 0 or select.select([poller.connection], [], [], 0)[0]

        self.require(not self._poller or has_left(self._poller), "two polls at once")
        self.require(body["timeout"] > 0, "short polling")
        if has_left(request):
            return None
        if self.confirms:
            self.updates = [it for it in self.updates if it["update_id"] >= body.get("offset", 0)]
        self._poller, self.offset = request, body.get("offset")

        def due():
            return [it for it in self.updates if it["update_id"] >= body.get("offset", 0)]

        self.changed.wait_for(lambda: due() or self.trouble or self.closing, body["timeout"] / 50)
        if self._poller is request:
            self._poller = None
        if not self.trouble:
            return _ok(due()[:100])
        self.troubled += 1
        if self.trouble == "silence":
            self.changed.wait_for(lambda: self.closing)
        return self.refusal(self.trouble) if isinstance(self.trouble, int) else None

    def sendMessage(self, body, _):
        if refusal := self.scripted_refusal():
            return refusal
        text = raw = body["text"]
        if body.get("parse_mode") == "HTML":
            if not self.takes_markup:
                return self.refusal(400, "Bad Request: can't parse entities")
            text = visible(raw)
        rows = body.get("reply_markup", {}).get("inline_keyboard", [])
        buttons = {it["text"]: it["callback_data"] for row in rows for it in row}
        self.require(text.strip() and units(raw) <= self.limit, "a text is 1 to 4,096 units")
        self.require(all(0 < len(it.encode()) <= 64 for it in buttons.values()), "callback data")
        self.require(body["link_preview_options"]["is_disabled"], "a preview")
        self.sent.append(Sent(next(self.numbers), body["chat_id"], raw, text, buttons))
        return _ok(_message(self.sent[-1]))

    def editMessageReplyMarkup(self, body, _):
        [sent] = [it for it in self.sent if (it.user, it.id) == (body["chat_id"], body["message_id"])]
        sent.disarmed = "reply_markup" not in body
        return _ok(_message(sent))

    def answerCallbackQuery(self, body, _):
        self.acknowledged.append(body["callback_query_id"])
        return _ok(True)

    def _push(self, **update):
        with self.changed:
            self._update += 1
            self.updates.append({"update_id": self._update, **update})
            self.changed.notify_all()


def _ok(result):
    return 200, {"ok": True, "result": result}


def _user(user):
    return {"id": user, "is_bot": False, "first_name": "Ann", "username": "ann"}  # names prove nothing


def _message(sent):
    return {"message_id": sent.id, "chat": {"id": sent.user, "type": "private"}, "date": int(time.time())}
