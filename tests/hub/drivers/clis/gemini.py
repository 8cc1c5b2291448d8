import json

from tests.emulators.model.script import call
from tests.hub.drivers.clis import Cli

SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "model": {"name": "gemini-3.8-flash"},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}


class Gemini(Cli):
    name = "gemini"
    other_model = "gemini-2.5-pro"
    tells_exit_codes = False  # only to the model

    def configure(self, home, url):
        (home / ".gemini").mkdir(exist_ok=True)
        (home / ".gemini/settings.json").write_text(json.dumps(SETTINGS))
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy"}

    def write(self, path, text):
        return call("write_file", {"file_path": str(path), "content": text})

    def read(self, path):
        return call("read_file", {"file_path": str(path)})

    def search(self, pattern, folder=None):
        return call("grep_search", {"pattern": pattern} | ({"dir_path": str(folder)} if folder else {}))


CLI = Gemini()
