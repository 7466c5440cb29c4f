"""The routes as ComfyUI's own web framework serves them. They have no login, so they must open no door."""

import asyncio
import json
import sys
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from comfy_nodes.common.defaults import PANEL_ROUTE
from comfy_nodes.nodes import memory, server
from comfy_nodes.panel import panel, routes
from tests.support.fake_nodes import install_comfy_modules

START = {"kind": "start", "references": ["0" * 16], "canvas": {"graph": {}, "document": {}}}


@pytest.fixture
def post(tmp_path, monkeypatch):
    """Gives the status, and what reached the child process: the user's folder and the server's address."""
    install_comfy_modules(tmp_path)
    monkeypatch.setattr(sys.modules["folder_paths"], "get_user_directory", lambda: str(tmp_path), raising=False)
    reached = []
    child = SimpleNamespace(has_ended=False, close=lambda: None, ask=lambda *given: reached.append(given[:2]) or b"{}")
    monkeypatch.setattr(panel, "Child", lambda *_: child)
    users = SimpleNamespace(
        get_request_user_id=lambda request: {"ann": "ann"}[request.headers.get("Comfy-User", "ann")]
    )

    async def send(body, route, headers):
        comfy = SimpleNamespace(app=web.Application(), routes=web.RouteTableDef(), user_manager=users)
        comfy.add_on_prompt_handler = lambda handler: None
        server.join(comfy)
        comfy.app.add_routes(comfy.routes)
        async with TestClient(TestServer(comfy.app, host="127.0.0.1")) as client:
            response = await client.post(
                route, data=json.dumps(body), headers={"Content-Type": "application/json"} | headers
            )
            return response.status, [(folder, address.replace(str(client.port), "OWN")) for folder, address in reached]

    return lambda body, route=PANEL_ROUTE, **headers: asyncio.run(
        send(body, route, {name.replace("_", "-"): value for name, value in headers.items()})
    )


def test_the_address_is_the_sockets_and_the_folder_is_out_of_a_browsers_reach(post, tmp_path):
    assert post(START, Host="elsewhere.invalid:9") == (
        200,
        [(str(tmp_path / "__prompt_calibrator" / "ann"), "http://127.0.0.1:OWN")],
    )


@pytest.mark.parametrize(
    "body",
    [
        START | {"server": "http://127.0.0.1:9"},
        START | {"space": "../zoo.yaml"},
        START | {"match": "--storage=x"},
        START | {"prompt": "a" * 5000},
        {"kind": "show", "study": "../other"},
        {"kind": "picture", "study": "0" * 16, "id": "../study.db", "size": "large"},
        {"kind": "pick", "study": "0" * 16, "trial": "1"},
        {"kind": "run"},
        [],
    ],
)
def test_only_typed_requests_pass(post, body):
    assert post(body) == (400, [])


def test_strangers_forms_and_large_bodies_are_refused(post, monkeypatch):
    assert post(START, Comfy_User="nobody") == (403, [])
    assert post(START, Content_Type="text/plain") == (415, [])
    monkeypatch.setattr(routes, "MAX_MEGABYTES", 1e-5)
    assert post(START) == (413, [])


@pytest.mark.parametrize(("body", "is_kept"), [({"unload_models": True}, True), ({"free_memory": True}, False)])
def test_free_memory_releases_the_judge(post, monkeypatch, body, is_kept):
    monkeypatch.setattr(memory, "_loaded", {"judge": object()})
    post(body, "/api/free")
    assert bool(memory._loaded) == is_kept
