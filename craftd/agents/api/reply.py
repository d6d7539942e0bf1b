"""Put a streamed reply together."""

import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from io import StringIO

import msgspec

from craftd.agents.api.sizes import tokens
from craftd.agents.driver import Json
from craftd.agents.events import Spent
from craftd.core.run import Usage


@dataclass
class Call:
    id: str
    name: str = ""
    pieces: StringIO = field(default_factory=StringIO)

    @property
    def arguments(self) -> str:
        return self.pieces.getvalue()

    @property
    def input(self) -> Json | None:
        """None unless the arguments are a JSON object."""
        try:
            return msgspec.json.decode(self.arguments or "{}", type=Json)
        except (msgspec.DecodeError, RecursionError):
            return None

    def sent_back(self) -> Json:
        # Servers parse the arguments of earlier calls, so broken ones would fail every later request.
        arguments = self.arguments if self.input else "{}"
        function = {"name": self.name or "unnamed", "arguments": arguments}
        return {"id": self.id, "type": "function", "function": function}


@dataclass
class Reply:
    ending: str = ""  # the server's finish_reason
    _calls: list[Call] = field(default_factory=list)
    _open: dict[int, Call] = field(default_factory=dict)
    _text: StringIO = field(default_factory=StringIO)
    _thoughts: dict[str, StringIO] = field(default_factory=lambda: defaultdict(StringIO))
    _details: list[Json] = field(default_factory=list)
    _usage: Usage | None = None

    @property
    def text(self) -> str:
        return self._text.getvalue()

    @property
    def calls(self) -> list[Call]:
        """None of a reply that was cut off: half a command can be worse than no command."""
        return [] if self.ending == "length" else self._calls

    def take(self, chunk: Json) -> None:
        """Add a chunk of a stream, or the whole answer of a server that does not stream."""
        self._usage = _usage(chunk.get("usage") or {}) or self._usage
        for choice in (chunk.get("choices") or [])[:1]:
            self._take_delta(choice.get("delta") or choice.get("message") or {})
            self.ending = choice.get("finish_reason") or self.ending

    def message(self) -> Json:
        message: Json = {"role": "assistant", "content": self.text}
        if self.calls:
            # A reasoning model needs the thoughts that led to a call back with it.
            thoughts = {**self._thought(), "reasoning_details": self._details}
            message |= {key: value for key, value in thoughts.items() if value}
            message["tool_calls"] = [call.sent_back() for call in self.calls]
        return message

    def spent(self, request: Json) -> Spent | None:
        if self._usage:
            return Spent(self._usage)
        written = self.text + "".join([*self._thought().values(), *(call.arguments for call in self._calls)])
        if written or self.ending:
            return Spent(Usage(input=tokens(request), output=tokens(written)), estimate=True)
        return None

    def _thought(self) -> dict[str, str]:
        return {key: pieces.getvalue() for key, pieces in self._thoughts.items()}

    def _take_delta(self, delta: Json) -> None:
        self._text.write(delta.get("content") or delta.get("refusal") or "")
        for key in ("reasoning", "reasoning_content"):
            self._thoughts[key].write(delta.get(key) or "")
        for detail in delta.get("reasoning_details") or ():
            self._take_detail(detail)
        for position, piece in enumerate(delta.get("tool_calls") or ()):
            self._take_call(piece.get("index", position), piece.get("id"), piece.get("function") or {})

    def _take_detail(self, detail: Json) -> None:
        """OpenRouter streams a block of thought in pieces, and its signature holds only for the whole."""
        last = self._details[-1] if self._details else {}
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if key and all(last.get(same) == detail.get(same) for same in ("type", "index")):
            whole = (last.get(key) or "") + (detail.get(key) or "")
            last |= {name: value for name, value in detail.items() if value} | {key: whole}
        else:
            self._details.append(detail)

    def _take_call(self, index: int, given_id: str | None, function: Json) -> None:
        call = self._open.get(index)
        # Some servers give every call the same index, and some give a call no id.
        if call is None or (function.get("name") and given_id and given_id != call.id):
            call = self._open[index] = Call(str(given_id or f"call_{uuid.uuid4().hex[:12]}"))
            self._calls.append(call)
        call.name = str(function.get("name") or call.name)
        arguments = function.get("arguments") or ""
        call.pieces.write(
            arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()
        )


def _usage(reported: Json) -> Usage | None:
    details = reported.get("prompt_tokens_details") or {}
    prompt, output = (int(reported.get(name) or 0) for name in ("prompt_tokens", "completion_tokens"))
    read, written = (int(details.get(name) or 0) for name in ("cached_tokens", "cache_write_tokens"))
    if not prompt and not output:
        return None
    return Usage(max(prompt - read - written, 0), output, written, read, float(reported.get("cost") or 0))
