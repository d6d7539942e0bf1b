"""The dashboard from another machine, as `ssh -L` brings it there."""

import re
import socket
import socketserver
import threading
from select import select

import httpx


def forwarding_to(port):
    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as far:
                other = {far: self.request, self.request: far}
                while data := (ready := select(other, [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    return server


def test_the_link_works_through_a_port_of_another_number(craftd):
    craftd.start()
    craftd.env["SSH_CONNECTION"] = "192.0.2.1 50000 192.0.2.2 22"
    said = craftd.cli("ui")
    port, token = re.search(r"127\.0\.0\.1:(\d+)/#token=([\w-]+)", said).groups()
    assert f"ssh -N -L {port}:127.0.0.1:{port} " in said

    with (
        forwarding_to(int(port)) as tunnel,
        httpx.Client(base_url=f"http://127.0.0.1:{tunnel.server_address[1]}") as http,
    ):

        def pause(host, origin):
            headers = {"Authorization": f"Bearer {token}", "Host": host, "Origin": f"http://{origin}"}
            return http.post("/do/task.pause", json={}, headers=headers).status_code

        near = f"localhost:{tunnel.server_address[1]}"
        assert http.get("/").status_code == 200
        assert pause(near, f"localhost:{port}") == pause("localhost.example", "localhost.example") == 403
        assert pause(near, near) == 200 and craftd.call("daemon.status")["paused"]
        tunnel.shutdown()
