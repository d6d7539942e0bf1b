"""A conversation's updates as events."""

import io
from collections.abc import Callable

from craftd.agents.acp.calls import text_of
from craftd.agents.acp.program import Program
from craftd.agents.driver import Json
from craftd.agents.events import Called, Event, Returned, Said, Spent
from craftd.agents.lines import LONGEST_LINE, Flood
from craftd.core.hooks import ToolCall
from craftd.core.run import Usage


class Updates:
    def __init__(self, program: Program, emit: Callable[[Event], None]) -> None:
        self._program = program
        self._emit = emit
        self._message = io.StringIO()
        self._calls: dict[str, Json] = {}
        self._announced: set[str] = set()
        self._context = 0  # its latest size
        self._unpaid = 0  # its first size, until a prompt's end has accounted for that
        self._growth = 0
        self._counted = Usage()

    def take(self, update: Json) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self._message.write(text)
                if self._message.tell() > LONGEST_LINE:
                    raise Flood(f"a message of more than {LONGEST_LINE // 10**6} MB")
            case {"sessionUpdate": "agent_thought_chunk", "_meta": {"retry": True}}:
                self._message = io.StringIO()  # the message broke off, and comes again
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self._advance(self._merge(update))
            case {"sessionUpdate": "usage_update", "used": int(used)}:
                self._resize(used)

    def asked_about(self, update: Json) -> ToolCall:
        return self._announce(self._merge(update))

    def close(self, usage: Json | None) -> str:
        """Count a prompt's usage, and give its last message."""
        self._reach(_usage(usage) if usage else Usage(input=self._unpaid + self._growth))
        self._counted, self._unpaid, self._growth = Usage(), 0, 0
        return self._flush()

    def _merge(self, update: Json) -> Json:
        """An update holds only what has changed."""
        call = self._calls.setdefault(update["toolCallId"], {"name": update.get("title") or "Tool"})
        call.update({key: value for key, value in update.items() if value is not None})
        return call

    def _advance(self, call: Json) -> None:
        status = call.get("status", "pending")
        if status != "pending":  # until then its input may still be on its way
            self._announce(call)
        if status in ("completed", "failed"):
            number = call["toolCallId"]
            self._emit(Returned(number, text_of(self._calls.pop(number)), status == "failed"))
            self._announced.discard(number)

    def _announce(self, call: Json) -> ToolCall:
        known = self._program.translate(call)
        if known.id not in self._announced:
            self._announced.add(known.id)
            self._flush()
            self._emit(Called(known.id, known.tool, known.input))
        return known

    def _flush(self) -> str:
        text, self._message = self._message.getvalue().strip(), io.StringIO()
        if text:
            self._emit(Said(text))
        return text

    def _resize(self, size: int) -> None:
        """The context's size is no count of spending, but what it has gained was paid for at least once."""
        if self._context:
            self._growth += max(size - self._context, 0)
        else:
            self._unpaid = size
        self._context = size
        self._reach(Usage(input=self._growth))

    def _reach(self, total: Usage) -> None:
        more = total.beyond(self._counted)
        if more != Usage() and not self._program.counts_tokens:
            self._counted += more
            self._emit(Spent(more, estimate=True))


def _usage(usage: Json) -> Usage:
    names = ("inputTokens", "outputTokens", "thoughtTokens", "cachedWriteTokens", "cachedReadTokens")
    fresh, output, thought, written, read = (int(usage.get(name) or 0) for name in names)
    # Agents differ on whether input includes cache reads. Their total gives it away.
    if usage.get("totalTokens", 0) < fresh + output + read:
        fresh = max(fresh - read, 0)
    return Usage(fresh, output + thought, written, read)
