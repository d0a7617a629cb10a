"""A stand-in for an API server, for the answers that a real one cannot be made to give."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from bayplan.live.catalogue import CONFIG_MAPS, listed, resource_at

_BY_NAME = {(each.group, each.name): each for each in (*listed(), CONFIG_MAPS)}
_BUILT_IN = {resource_at(each, each.version).path() for each in _BY_NAME.values() if each.version}


class StandIn(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.kubeconfig = folder / "kubeconfig"
        self.paths, self.statuses = [], {}  # the second by the end of a path
        self.answers = {path: {"metadata": {}, "items": []} for path in _BUILT_IN} | {"/apis": {"groups": []}}
        self.use_namespace("")

    def use_namespace(self, namespace):
        config = {
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": f"http://127.0.0.1:{self.server_port}"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "namespace": namespace}}],
        }
        self.kubeconfig.write_text(json.dumps(config))

    def add(self, *objects):
        for each in objects:
            group, _, version = each["apiVersion"].rpartition("/")
            wanted = _BY_NAME[group, each["kind"]]
            metadata = {"uid": "1"} | ({"namespace": "default"} if wanted.namespaced else {}) | each["metadata"]
            item = {key: value for key, value in each.items() if key not in ("apiVersion", "kind")}
            item["metadata"], resource = metadata, resource_at(wanted, version)
            self.answers.setdefault(resource.path(), {"metadata": {}, "items": []})["items"].append(item)
            self.answers[resource.path(metadata.get("namespace", ""), metadata["name"])] = each | item
            if group:
                self._announce(group, version, wanted.plural)

    def _announce(self, group, version, plural):
        groups = self.answers["/apis"]["groups"]
        if not any(each["name"] == group for each in groups):
            groups.append({"name": group, "preferredVersion": {"version": version}, "versions": []})
        next(each for each in groups if each["name"] == group)["versions"].append({"version": version})
        self.answers.setdefault(f"/apis/{group}/{version}", {"resources": []})["resources"].append({"name": plural})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        path = urlsplit(self.path).path
        self.server.paths.append(path)
        forced = (status for end, status in self.server.statuses.items() if path.endswith(end))
        status = next(forced, 200 if path in self.server.answers else 404)
        data = json.dumps(self.server.answers[path] if status == 200 else {"message": "refused"}).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def stand_in(folder):
    with StandIn(folder) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
