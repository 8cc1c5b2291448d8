import json

from tests.emulators.model.script import call
from tests.hub.drivers.clis import Cli

OFF = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
MODEL = {"temperature": True, "cost": {"input": 3, "output": 15}, "limit": {"context": 1_000_000, "output": 8000}}
MODEL["variants"] = {level: {"reasoningEffort": level} for level in ("high", "low")}
MODEL["modalities"] = {"input": ["text", "image"], "output": ["text"]}


class Opencode(Cli):
    name = "opencode"
    other_model = "mock/m2"
    unknown_session = "ses_0123456789abcdefghijklmnop"

    def configure(self, home, url):
        options = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m1": MODEL, "m2": MODEL}}
        config = {
            "share": "disabled",
            "model": "mock/m1",
            "enabled_providers": ["mock"],
            "provider": {"mock": provider},
        }
        # As after a first run. Offline it could only fail to install this, and a killed attempt holds up the next.
        (home / ".config/opencode/node_modules").mkdir(parents=True, exist_ok=True)
        installed = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        (home / ".config/opencode/package-lock.json").write_text(json.dumps(installed))
        env = {f"OPENCODE_DISABLE_{name}": "1" for name in OFF}
        return env | {"npm_config_offline": "true", "OPENCODE_CONFIG_CONTENT": json.dumps(config)}

    def write(self, path, text):
        return call("write", {"filePath": str(path), "content": text})

    def read(self, path):
        return call("read", {"filePath": str(path)})

    def search(self, pattern, folder=None):
        return call("grep", {"pattern": pattern} | ({"path": str(folder)} if folder else {}))


CLI = Opencode()
