"""proxy.py nghttpx|varnishd PROGRAM: fetches pages through it, on private sockets."""

import concurrent.futures
import http.client
import http.server
import os
import socket
import socketserver
import subprocess
import sys
import threading
import time

WORK = os.environ["WORK"]
FRONT, BACK = f"{WORK}/front", f"{WORK}/back"
OPTIONS = {
    "nghttpx": ["--conf=/dev/null", "--no-ocsp", "--workers=2",
                f"--frontend=unix:{FRONT};no-tls", f"--backend=unix:{BACK}"],
    "varnishd": ["-F", "-j", "none", "-T", "none", "-n", f"{WORK}/state", "-s", "malloc,4m",
                 "-a", FRONT, "-b", BACK],
}


def page(number):
    return b"%d," % number * (number * 7919 % 20000)


class Pages(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = page(int(self.path[1:]))
        self.send_response_only(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


def connect():
    connection = http.client.HTTPConnection("localhost")
    connection.auto_open = False
    connection.sock = socket.socket(socket.AF_UNIX)
    for _ in range(1000):
        if connection.sock.connect_ex(FRONT) == 0:
            return connection
        time.sleep(0.02)
    sys.exit("the proxy did not start")


def fetch(start):
    connection = connect()
    for number in range(start, start + 200):
        connection.request("GET", f"/{number}")
        if connection.getresponse().read() != page(number):
            sys.exit(f"page {number} is wrong")
    connection.close()


backend = socketserver.ThreadingUnixStreamServer(BACK, Pages)
backend.daemon_threads = True
threading.Thread(target=backend.serve_forever, daemon=True).start()
with subprocess.Popen([sys.argv[2], *OPTIONS[sys.argv[1]]]) as proxy:
    try:
        with concurrent.futures.ThreadPoolExecutor() as pool:
            list(pool.map(fetch, [0, 50, 100, 150]))
    finally:
        proxy.terminate()
