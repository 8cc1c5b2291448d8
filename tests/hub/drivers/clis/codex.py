from tests.emulators.model import call
from tests.hub.drivers.clis import Cli

CONFIG = """
model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_API_KEY"
"""


class Codex(Cli):
    name = "codex"
    other_model = "gpt-6.3-astra"

    def configure(self, home, url):
        temporary = home.parent / "tmp"  # Codex does not work with a home inside the temporary folder
        for folder in (home / ".codex", temporary):
            folder.mkdir(exist_ok=True)
        (home / ".codex/config.toml").write_text(CONFIG.format(url=url))
        return {"SCRIPTED_API_KEY": "dummy", "TMPDIR": str(temporary)}

    def run(self, command):
        return f"[[escalate: {command}]]"

    def write(self, path, text):
        return call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n")

    def read(self, path):
        return f"[[run: cat {path}]]"

    def view(self, path):
        return call("view_image", {"path": str(path)})

    def log(self, text):
        return call("mcp__clawmini/log", {"text": text})

    def search(self, pattern, folder):
        return f"[[run: grep -r {pattern} {folder}]]"


CLI = Codex()
