"""chat.*: who may use the bots. Pairing is `invite`, then a `claim` from the phone, then `confirm`."""

import asyncio
import contextlib
import time
from dataclasses import dataclass, field
from random import SystemRandom

from msgspec import structs

from craftd.core.chat import SERVICES, Member
from craftd.core.errors import CraftError
from craftd.core.text import head, iso, listed
from craftd.gateways.api import Group
from craftd.gateways.api.views import Json
from craftd.gateways.notifications.audience import follow_audience, members
from craftd.rpc.server import Peer

LIFETIME = 600  # seconds
LETTERS = "ABCDEFGHJKMNPQRSTVWXYZ23456789"  # none that is easily taken for another


@dataclass
class _Invitation:
    code: str
    expires: float
    claimant: Member | None = None
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class ChatMethods(Group):
    _invitation: _Invitation | None = None

    async def invite(self, seconds: float = LIFETIME) -> Json:
        """A new code, which ends any earlier one."""
        if not any(name in self.engine.profile.settings.connections for name in SERVICES):
            raise CraftError(
                "No chat service is set up.",
                f"Add a [telegram] or [discord] line to the end of {self.engine.paths.config}/config.toml.",
            )
        links = [link for name, link in self.site.connections.links.items() if name in SERVICES]
        if links and all(link.state == "failed" for link in links):
            raise CraftError("\n".join(f"{link.name} has failed: {link.detail}" for link in links))
        if self._invitation:
            self._invitation.changed.set()
        code = "".join(SystemRandom().choice(LETTERS) for _ in range(8))
        self._invitation = _Invitation(code, time.time() + min(seconds, LIFETIME))
        return {"code": code, "expires": iso(self._invitation.expires)}

    async def claim(self, code: str, service: str, user: int, name: str = "") -> bool:
        """Only the first to bring the code counts, and it admits nobody yet."""
        if not (invitation := self._open(code)) or invitation.claimant:
            return False
        invitation.claimant = Member(service, user, head("".join(filter(str.isprintable, name)), 100))
        invitation.changed.set()
        return True

    async def claimant(self, peer: Peer, code: str) -> Json:
        """Wait for someone to bring the code."""
        if (invitation := self._open(code)) and not invitation.claimant:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(peer.stays_for(invitation.changed), invitation.expires - time.time())
        return _view(self._claimant(code))

    async def confirm(self, code: str) -> Json:
        member = structs.replace(self._claimant(code), paired=time.time())
        with self.engine.ledger.transaction(durable=True):
            self.engine.ledger.members.put(member)
        self._invitation = None
        follow_audience(self.engine)
        return _view(member)

    async def remove(self, user: str) -> Json:
        """By id, or by SERVICE:ID."""
        found = [it for it in self._everyone() if user in (str(it.user), it.channel)]
        if len(found) != 1:
            raise CraftError(
                f"Name one of {listed([it.channel for it in found])}."
                if found
                else f"{user} is not approved.",
                "`craftd chat list` shows who is.",
            )
        [member] = found
        settings = self.engine.profile.settings.connections.get(member.service)
        if settings and member.user in settings.users:
            raise CraftError(
                f"config.toml lists {member.user} in `users` under [{member.service}].",
                "Take it out there" + (", then run this again." if member.paired else "."),
            )
        with self.engine.ledger.transaction(durable=True):
            self.engine.ledger.members.delete(member.channel)
            self.engine.ledger.posts.clear(member.channel)
            self.engine.ledger.notifications.clear(member.channel)
        follow_audience(self.engine)
        return _view(member)

    def _everyone(self) -> list[Member]:
        return [it for service in SERVICES for it in members(self.engine, service).values()]

    async def list(self) -> list[Json]:
        return [_view(it) for it in self._everyone()]

    def _open(self, code: str) -> _Invitation | None:
        import hmac

        it, given = self._invitation, code.strip().upper().encode(errors="replace")
        return (
            it if it and time.time() < it.expires and hmac.compare_digest(it.code.encode(), given) else None
        )

    def _claimant(self, code: str) -> Member:
        if (invitation := self._open(code)) and invitation.claimant:
            return invitation.claimant
        raise CraftError("The code has expired or been replaced.", "Run `craftd chat pair` again.")


def _view(member: Member) -> Json:
    return {
        "service": member.service,
        "user": str(member.user),  # Discord's are too long for some JSON readers' numbers
        "name": member.name or None,
        "pairedAt": iso(member.paired),
    }
