"""A fake ComfyUI on a loopback socket. It runs our real node classes, and can be told to misbehave."""

import base64
import contextlib
import email
import hashlib
import json
import socket
import struct
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from comfy_nodes.nodes.downloads import current_download
from comfy_nodes.nodes.server import about_the_judge

from .fake_graph import execute, validate
from .fake_nodes import CHECKPOINTS, Interrupted, draw_text, install_comfy_modules, node_classes

WEBSOCKET_SALT = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"  # From RFC 6455.


class FakeComfy:
    def __init__(self, folder, render_seconds=0.0, draw=draw_text):
        self.folder, self.render_seconds, self.draw = folder, render_seconds, draw
        self.classes = node_classes(self)
        self.renders, self.busy, self.posts = [], [], []
        self.models = {"checkpoints": {name: {"size": 1000, "modified": 1.5} for name in CHECKPOINTS}, "loras": {}}
        self.failures = []  # Exceptions for the sampler to raise, one a render.
        # May return (status, body) or (status, body, content type) in place of the real reply. See `handler.body`.
        self.tamper = lambda handler, route: None
        self.site = lambda handler, route: None  # Likewise, for the editor's files and routes.
        self.sockets, self._clients, self._sending = {}, {}, threading.Lock()
        self.lose_replies = self.empty_outputs = 0
        self.prefix, self.tls, self.port = "", None, 0
        self.history, self.cache, self.pending, self.running = {}, {}, [], []
        self.lock, self._interrupt, self._connections, self._closed = threading.Condition(), False, set(), False
        install_comfy_modules(folder, self.check_interrupt)
        self.listen()
        threading.Thread(target=self._work, daemon=True).start()

    @property
    def url(self):
        return f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}{self.prefix}"

    @property
    def render_posts(self):
        """The posted graphs that draw something, as against those that only ask the judge."""
        return [graph for graph in self.posts if "KSampler" in (body["class_type"] for body in graph.values())]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed = True
        self.crash()

    def listen(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", self.port), type("Handler", (_Handler,), {"comfy": self}))
        self._http.handle_error = lambda *_: None
        if self.tls:
            self._http.socket = self.tls.wrap_socket(self._http.socket, server_side=True)
        self.port = self._http.server_port
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def hang_up(self):
        """Stop answering, while the queue goes on."""
        self._http.shutdown()
        self._http.server_close()
        for connection in list(self._connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def crash(self):
        """Lose the queue, the history and the temp folder. `listen` brings the server back."""
        self.hang_up()
        with self.lock:
            self.pending.clear()
            self._interrupt = bool(self.running)
            self.lock.notify_all()
            self.lock.wait_for(lambda: not self.running)
            self.history, self.cache = {}, {}
        for file in (self.folder / "temp").glob("*.png"):
            file.unlink()

    def check_interrupt(self):
        if self._interrupt:
            self._interrupt = False
            raise Interrupted

    def send(self, kind, data, client=None):
        """A websocket event for one client, or for all."""
        text = json.dumps({"type": kind, "data": data}).encode()
        frame = b"\x81" + _frame_length(len(text)) + text
        for name, connection in list(self.sockets.items()):
            if client in (None, name):
                with self._sending, contextlib.suppress(OSError):
                    connection.sendall(frame)

    def send_status(self, client=None):
        status = {"exec_info": {"queue_remaining": len(self.running) + len(self.pending)}}
        self.send("status", {"status": status, "sid": client}, client)

    def _tell(self, kind, **data):
        """An event of the running prompt, for the client that queued it."""
        prompt_id = self.running[0][1]
        self.send(kind, data | {"prompt_id": prompt_id}, self._clients.get(prompt_id))

    def input_path(self, name):
        return self.folder / ("temp" if name.endswith(" [temp]") else "input") / name.removesuffix(" [temp]")

    def _work(self):
        while True:
            with self.lock:
                self.lock.wait_for(lambda: self.pending or self._closed)
                if self._closed:
                    return
                self._interrupt, self.running = False, [self.pending.pop(0)]
            _, prompt_id, graph, _, targets = item = self.running[0]
            outputs, status = execute(self, graph, targets, self._tell)
            with self.lock:
                if self.empty_outputs:
                    self.empty_outputs, outputs = self.empty_outputs - 1, {}
                self.history[prompt_id] = {"prompt": item, "outputs": outputs, "status": status}
                self._tell("executing", node=None)
                self.running = []
                self.send_status()
                self.lock.notify_all()

    def get(self, route, query):
        match route.split("/")[1:]:
            case ["history", prompt_id]:
                return 200, {prompt_id: self.history[prompt_id]} if prompt_id in self.history else {}
            case ["queue"]:
                return 200, {"queue_running": list(self.running), "queue_pending": list(self.pending)}
            case ["system_stats"]:
                return 200, {"system": {"comfyui_version": "fake"}}
            case ["object_info", *only]:
                classes = {name: cls for name, cls in self.classes.items() if only in ([], [name])}
                return 200, {name: definition_of(cls) for name, cls in classes.items()}
            case ["prompt_calibrator", "judge"] if "CalibratorQuestions" in self.classes:
                return 200, about_the_judge(query.get("model", ""))
            case ["prompt_calibrator", "download"] if "CalibratorQuestions" in self.classes:
                return 200, current_download()
            case ["experiment", "models"]:
                return 200, [{"name": folder} for folder in self.models]
            case ["experiment", "models", folder] if folder in self.models:
                return 200, [{"name": name, **file} for name, file in self.models[folder].items()]
            case ["view"] if (path := self.folder / query["type"] / query["filename"]).is_file():
                return 200, path.read_bytes()
        return 404, b""

    def post(self, route, data, content_type):
        if route == "/upload/image":
            form = email.message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + data).get_payload()
            parts = {part.get_param("name", header="content-disposition"): part for part in form}
            kind, name = parts["type"].get_payload() if "type" in parts else "input", parts["image"].get_filename()
            file, content = self.folder / kind / name, parts["image"].get_payload(decode=True)
            if "overwrite" in parts or not (file.is_file() and file.read_bytes() == content):
                file.write_bytes(content)
            return 200, {"name": name, "subfolder": "", "type": kind}
        body = json.loads(data or "{}")
        if route == "/prompt":
            error, node_errors, outputs = validate(self, body["prompt"], body.get("partial_execution_targets"))
            if error:
                return 400, {"error": error, "node_errors": node_errors}
            prompt_id = str(uuid.UUID(body["prompt_id"])) if "prompt_id" in body else str(uuid.uuid4())
            self.posts.append(body["prompt"])
            self._clients[prompt_id] = body.get("client_id", "")
            self.pending.append([len(self.posts), prompt_id, body["prompt"], body.get("extra_data", {}), outputs])
            self.lock.notify_all()
            if self.lose_replies:
                self.lose_replies -= 1
                raise ConnectionResetError
            return 200, {"prompt_id": prompt_id, "number": len(self.posts), "node_errors": node_errors}
        if route == "/queue":
            self.pending[:] = [item for item in self.pending if item[1] not in body["delete"]]
            self.send_status()
        if route == "/interrupt":
            self._interrupt = any(body.get("prompt_id") in (None, item[1]) for item in self.running)
        return 200, b""


def definition_of(cls):
    return {"input": cls.INPUT_TYPES(), "output": cls.RETURN_TYPES, "output_node": getattr(cls, "OUTPUT_NODE", False)}


def _frame_length(size):
    if size < 126:
        return bytes([size])
    return struct.pack("!BH", 126, size) if size < 2**16 else struct.pack("!BQ", 127, size)


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def handle(self):
        self.comfy._connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.comfy._connections.discard(self.connection)

    def do_GET(self):
        url, data = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        route = url.path.removeprefix(self.comfy.prefix) if url.path.startswith(self.comfy.prefix) else "/missing"
        route, self.body = route.removeprefix("/api") if route.startswith("/api/") else route, data
        if route == "/ws":
            self._hold_websocket(dict(parse_qsl(url.query)).get("clientId") or uuid.uuid4().hex)
            return
        if not (reply := self.comfy.tamper(self, route) or self.comfy.site(self, unquote(route))):
            with self.comfy.lock:
                is_get = self.command == "GET"
                reply = (
                    self.comfy.get(route, dict(parse_qsl(url.query)))
                    if is_get
                    else self.comfy.post(route, data, self.headers["Content-Type"])
                )
        status, body, *given_kind = reply
        kind = {
            dict: "application/json",
            list: "application/json",
            str: "text/html",
            bytes: "application/octet-stream",
        }[type(body)]
        payload = body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", given_kind[0] if given_kind else kind)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _hold_websocket(self, client):
        digest = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + WEBSOCKET_SALT).encode()).digest()
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(digest).decode())
        self.end_headers()
        self.comfy.sockets[client], self.close_connection = self.connection, True
        self.comfy.send_status(client)
        while self.connection.recv(4096):  # Nothing that the editor says needs an answer.
            pass

    def log_message(self, *_):
        pass


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return found
