import json

from tests.emulators.model.script import call
from tests.hub.drivers.clis import Cli

MODEL = {"cost": {"input": 3, "output": 15, "cacheRead": 0, "cacheWrite": 0}, "contextWindow": 1_000_000}
MODEL["reasoning"] = True
MODEL["input"] = ["text", "image"]


class Pi(Cli):
    name = "pi"
    other_model = "mock/m2"
    settings = {"approvals": "never", "sandbox": False}
    asks = False

    def configure(self, home, url):
        models = [MODEL | {"id": name} for name in ("m1", "m2")]
        provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "dummy", "models": models}
        (home / ".pi/agent").mkdir(parents=True, exist_ok=True)
        (home / ".pi/agent/models.json").write_text(json.dumps({"providers": {"mock": provider}}))
        return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}

    def extend(self, home, body):
        """Installs an extension of the user's own."""
        (home / ".pi/agent/extensions").mkdir()
        (home / ".pi/agent/extensions/mine.js").write_text(f"export default function (pi) {{ {body} }}")

    def write(self, path, text):
        return call("write", {"path": str(path), "content": text})

    def read(self, path):
        return call("read", {"path": str(path)})

    def search(self, pattern, folder=None):
        return call("grep", {"pattern": pattern} | ({"path": str(folder)} if folder else {}))


CLI = Pi()
