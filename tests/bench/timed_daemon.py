"""The real daemon, noting the CPU time of each socket call: `python -m tests.bench.timed_daemon FILE`."""

import functools
import sys
import time

from craftd import daemon
from craftd.rpc.server import Server


def main():
    listen = Server.listen
    with open(sys.argv[1], "a", buffering=1) as notes:

        def timed(name, method):
            print(name, file=notes)

            @functools.wraps(method)
            async def call(*args, **params):
                start = time.process_time()
                result = await method(*args, **params)
                print(name, time.process_time() - start, file=notes)
                return result

            return call

        Server.listen = lambda self, methods: listen(
            self, {name: timed(name, it) for name, it in methods.items()}
        )
        daemon.main()


main()
