"""ComfyUI's HTTP routes. Every failure of the connection is translated here."""

import hashlib
import json
import os
import re
from functools import cached_property
from typing import Any

import httpx

from comfy_nodes.common.addresses import with_escaped_password
from comfy_nodes.common.defaults import DEFAULT_SERVER
from comfy_nodes.common.errors import RenderError, ServerDown, SetupError

from ..workflow.definitions import Definitions
from .waiting import Waiting

AUTH_VARIABLE = "COMFYUI_AUTH"
TIMEOUT = httpx.Timeout(30, connect=4)
DEFINITIONS_TIMEOUT = httpx.Timeout(300, connect=4)  # Every node of every pack lists its files for this answer.


class Address:
    """`host:port` or a URL, which may have https, a path prefix, a query and a password."""

    def __init__(self, text: str, flag: str, examples: str) -> None:
        try:
            url = httpx.URL(with_escaped_password(text if "://" in text else f"http://{text}", flag))
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
            raise SetupError(f"{flag} takes an address such as {examples}.")
        self.url = url
        self.name = f"{url.scheme}://{url.netloc.decode()}{url.path.rstrip('/')}"
        """The address without credentials: the only form that is shown or stored."""

    def connect(self, headers: dict[str, str], timeout: httpx.Timeout) -> httpx.Client:
        return httpx.Client(
            base_url=self.name,
            params=self.url.params,
            auth=(self.url.username, self.url.password) if self.url.userinfo else None,
            headers=headers,
            timeout=timeout,
            # Our loopback is not the system proxy's, and prompts should not go there.
            mounts=dict.fromkeys(("all://127.0.0.1", "all://localhost", "all://[::1]")),
        )


class Client:
    def __init__(self, address: str = DEFAULT_SERVER, waiting: Waiting | None = None) -> None:
        self.waiting = waiting or Waiting()
        parsed = Address(address, "--server", f"{DEFAULT_SERVER} or https://host/comfy")
        self.name = parsed.name
        self._http = parsed.connect(_auth_header(), TIMEOUT)
        self._object_info: dict[str, Any] = {}
        self._kept: dict[bytes, str] = {}

    def get(self, route: str) -> dict[str, Any]:
        return self._json(self._send("GET", route))

    def get_optional(self, route: str, **params: str) -> dict[str, Any]:
        """Empty where the server lacks the route, as it does without our pack."""
        response = self._send("GET", route, params=params)
        return self._json(response) if response.is_success else {}

    def get_list(self, route: str) -> list[dict[str, Any]]:
        """Empty where the server lacks the route."""
        response = self._send("GET", route)
        return list(response.json()) if response.is_success and response.content.startswith(b"[") else []

    def post(self, route: str, body: dict[str, Any]) -> httpx.Response:
        # Workflows may hold NaN, which ComfyUI accepts and httpx's own encoder refuses.
        return self._send("POST", route, content=json.dumps(body), headers={"Content-Type": "application/json"})

    def queue_prompt(self, body: dict[str, Any]) -> dict[str, Any]:
        """The server's answer, be it an acceptance or a list of complaints."""
        return self._json(self.post("/prompt", body), also=400)

    def version(self) -> str:
        return str(self.get("/system_stats").get("system", {}).get("comfyui_version", "of unknown version"))

    def object_info(self) -> dict[str, Any]:
        if not self._object_info:
            self._object_info = self._json(self._send("GET", "/object_info", timeout=DEFINITIONS_TIMEOUT))
        return self._object_info

    @cached_property
    def definitions(self) -> Definitions:
        return Definitions(self.object_info())

    def keep(self, png: bytes) -> str:
        """Upload to the input folder once, and again after an outage, from which a server may come back empty."""
        if png not in self._kept:
            self._kept[png] = self.upload(png, "input")
        return self._kept[png]

    def upload(self, png: bytes, folder: str = "temp") -> str:
        """Store a picture on the server, and return what LoadImage calls it."""
        name = f"calibrator_{hashlib.sha256(png).hexdigest()[:24]}.png"
        form = {"type": folder}  # Told to overwrite, ComfyUI would empty a file that another study's job is reading.
        saved = self._json(self._send("POST", "/upload/image", data=form, files={"image": (name, png, "image/png")}))
        path = "/".join(filter(None, (saved.get("subfolder"), saved["name"])))
        return f"{path} [temp]" if saved.get("type") == "temp" else path

    def download(self, filename: str, subfolder: str = "", type: str = "input") -> bytes:
        response = self._send("GET", "/view", params={"filename": filename, "subfolder": subfolder, "type": type})
        if not response.is_success:
            raise RenderError(f"{self.name} does not have the picture {filename}.")
        return response.content

    def download_input(self, name: str) -> bytes:
        """The picture that a LoadImage node calls `name`."""
        path, kind = name, "input"
        if annotated := re.fullmatch(r"(.*) \[(\w+)]", name):
            path, kind = annotated.groups()
        subfolder, _, filename = path.replace("\\", "/").rpartition("/")
        return self.download(filename, subfolder, kind)

    def _send(self, method: str, route: str, **options: Any) -> httpx.Response:
        try:
            response = self._http.request(method, route, **options)
        except httpx.HTTPError as error:
            self._kept = {}
            check_certificate(error, self.name)
            if isinstance(error, httpx.ReadTimeout):
                raise ServerDown(
                    f"ComfyUI at {self.name} is running, but is too slow to answer {route}. "
                    "See in its console what keeps it busy."
                ) from None
            raise ServerDown(
                f"Cannot reach ComfyUI at {self.name} ({type(error).__name__}). Start it, or give --server the "
                "address that its console shows. Older desktop apps listen on 127.0.0.1:8000."
            ) from None
        if response.status_code == 413:
            raise SetupError(
                f"{self.name} refuses {route} as too large (HTTP 413). Raise ComfyUI's --max-upload-size, "
                "or the limit of the proxy in front of it, such as nginx's client_max_body_size."
            )
        if response.status_code in (401, 403, 407):
            raise SetupError(
                f"{self.name} refuses access (HTTP {response.status_code}). "
                f'Set {AUTH_VARIABLE} to "Bearer <token>" or to "Header-Name: value".'
            )
        if response.status_code in (408, 429) or response.status_code > 500:
            self._kept = {}
            raise ServerDown(
                f"A proxy at {self.name} answers HTTP {response.status_code}. Check that ComfyUI runs behind it."
            )
        return response

    def _json(self, response: httpx.Response, also: int = 200) -> dict[str, Any]:
        try:
            if response.status_code in (200, also) and isinstance(body := response.json(), dict):
                return body
        except ValueError:
            pass
        kind = "an HTML page" if "html" in response.headers.get("content-type", "") else "no JSON"
        passing = response.status_code in (200, 500)
        raise (ServerDown if passing else SetupError)(
            f"{self.name} answers {response.url.path} with HTTP {response.status_code} and {kind}, "
            "not as ComfyUI does. Check the address with its prefix, any proxy, and ComfyUI's console."
        )


def check_certificate(error: httpx.HTTPError, server: str) -> None:
    """Of the failures to connect, this is the one that waiting does not mend."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        raise SetupError(f"{server} has an untrusted certificate. Name its issuer in SSL_CERT_FILE.") from None


def secret_in(variable: str) -> str:
    """Checked here, since httpx would refuse a bad header with its value in the message."""
    text = os.environ.get(variable, "").strip()
    if not (text.isascii() and text.isprintable()):
        raise SetupError(f"{variable} must be one line of plain ASCII.")
    return text


def _auth_header() -> dict[str, str]:
    if not (text := secret_in(AUTH_VARIABLE)):
        return {}
    named = re.fullmatch(r"([\w-]+): +(.*)", text)
    return {named[1]: named[2]} if named else {"Authorization": text}
