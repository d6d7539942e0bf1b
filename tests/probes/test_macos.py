"""The macOS sources, run on any system against output in the form that macOS gives."""

import asyncio
import os
import plistlib
import socket
from types import SimpleNamespace

import psutil
import pytest

from craftd.system.probes import ioreg, wake
from tests.probes.listening import listening
from tests.support.desktop import eventually

HID = """\
+-o Root  <class IORegistryEntry, id 0x100000100, retain 30>
  +-o J314sAP  <class IOPlatformExpertDevice, id 0x100000221, registered, matched, active, retain 38>
    +-o IOResources  <class IOResources, id 0x100000223, registered, matched, active, retain 60>
      +-o IOHIDSystem  <class IOHIDSystem, id 0x100000490, registered, matched, active, retain 21>
          {
            "HIDParameters" = {"HIDClickTime"=500000000}
            "HIDIdleTime" = %d
          }
"""


def root(**logins):
    users = [
        {"kCGSSessionUserIDKey": os.getuid() + (name != "me"), "kCGSSessionOnConsoleKey": name == "me"}
        | ({"CGSSessionScreenIsLocked": True} if locked else {})
        for name, locked in logins.items()
    ]
    return {"IORegistryEntryName": "Root", "IOConsoleUsers": users}


@pytest.fixture(autouse=True)
def macos(monkeypatch):
    monkeypatch.setattr("craftd.system.probes.LINUX", False)


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """A function that sets what ioreg prints."""
    (tmp_path / "ioreg").write_text(f"#!/bin/sh\ncat '{tmp_path}/output'\n")
    (tmp_path / "ioreg").chmod(0o755)
    monkeypatch.setattr(ioreg, "IOREG", str(tmp_path / "ioreg"))

    def show(output):
        (tmp_path / "next").write_bytes(output)
        (tmp_path / "next").replace(tmp_path / "output")

    return show


def goes_there_and_back(probe, there, back, enter):
    """`enter(True)` brings about `there`, and `enter(False)` undoes it."""

    async def scenario():
        enter(False)
        async with listening(there, back) as record:
            await record.armed(probe)
            enter(True)
            await record.heard(there)
            enter(False)
            await record.heard(there, back)

    asyncio.run(scenario())


def test_lock(registry):
    goes_there_and_back(
        "lock", "lock", "unlock", lambda on: registry(plistlib.dumps(root(other=True, me=on)))
    )


def test_the_root_may_come_in_a_list_or_without_the_user():
    assert ioreg.is_locked(plistlib.dumps([root(me=True)]), os.getuid()) is True
    assert ioreg.is_locked(plistlib.dumps(root(other=True)), os.getuid()) is None


def test_idle(registry):
    goes_there_and_back(
        "idle", "idle", "active", lambda on: registry(HID.encode() % (301e9 if on else 299e9))
    )


def test_a_missing_ioreg_is_a_warning(monkeypatch):
    monkeypatch.setattr(ioreg, "IOREG", "/nonexistent/ioreg")

    async def scenario():
        async with listening("idle") as record:
            assert "Stopped watching for idle" in (await eventually(lambda: record.warnings))[0]
            assert record.probes.active() == []

    asyncio.run(scenario())


def test_power(monkeypatch):
    def unplug(on):
        monkeypatch.setattr(psutil, "sensors_battery", lambda: SimpleNamespace(power_plugged=not on))

    goes_there_and_back("power", "on-battery", "on-ac", unplug)


def test_network(monkeypatch):
    def join(on):
        links = {"lo0": "127.0.0.1", "utun3": "100.64.0.2", "awdl0": "fe80::1%awdl0"}
        links["en0"] = "192.0.2.7" if on else "169.254.3.4"
        addresses = {
            name: [SimpleNamespace(family=socket.AF_INET6 if ":" in text else socket.AF_INET, address=text)]
            for name, text in links.items()
        }
        monkeypatch.setattr(psutil, "net_if_addrs", lambda: addresses)
        monkeypatch.setattr(psutil, "net_if_stats", lambda: dict.fromkeys(links, SimpleNamespace(isup=True)))

    goes_there_and_back("network", "network-up", "network-down", join)


def test_wake(monkeypatch):
    monkeypatch.setattr(wake, "time_asleep", lambda: 100)

    async def scenario():
        async with listening("wake") as record:
            await record.armed("wake")
            monkeypatch.setattr(wake, "time_asleep", lambda: 3700)
            await record.heard("wake")
            assert record.data == [{"seconds": 3600}]

    asyncio.run(scenario())


def test_mount(monkeypatch):
    disks = [SimpleNamespace(mountpoint="/", device="/dev/disk3s1s1", fstype="apfs")]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: disks)

    async def scenario():
        async with listening("mount") as record:
            await record.armed("mount")
            disks.append(
                SimpleNamespace(mountpoint="/System/Volumes/Update", device="/dev/disk3s4", fstype="apfs")
            )
            disks.append(SimpleNamespace(mountpoint="/Volumes/USB", device="/dev/disk4s1", fstype="msdos"))
            await record.heard("mount:/Volumes/USB")

    asyncio.run(scenario())
