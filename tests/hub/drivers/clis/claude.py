from tests.emulators.model import call
from tests.hub.drivers.clis import Cli


class Claude(Cli):
    name = "claude"
    other_model = "claude-haiku-4-5"

    def configure(self, home, url):
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"} | dict.fromkeys(quiet, "1")

    def write(self, path, text):
        return call("Write", {"file_path": str(path), "content": text})

    def read(self, path):
        return call("Read", {"file_path": str(path)})

    def search(self, pattern, folder):
        return call("Grep", {"pattern": pattern, "path": str(folder), "output_mode": "content"})


CLI = Claude()
