"""The `dashboard` command."""

import contextlib
import webbrowser

from ..calibration.finding import FoundStudy
from ..results.dashboard import LOOPBACK, dashboard_server


def serve_dashboard(found: FoundStudy, port: int, *, browser: bool) -> None:
    with dashboard_server(found.study, port) as server:
        url = f"http://{LOOPBACK}:{server.server_port}/dashboard/studies/{found.study.optuna_id}"
        print(f"The dashboard is at {url} until you press Ctrl-C.", flush=True)
        if browser:
            webbrowser.open(url)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()
