"""The secrets that the settings name, and the moving of those that were typed into them."""

from hub.workspace.references import REFERENCE, stored_secrets
from hub.workspace.secret_store import move_secrets, setting_of, shared_files
from hub.workspace.secret_values import conceal_own_keys

__all__ = ["REFERENCE", "conceal_own_keys", "move_secrets", "setting_of", "shared_files", "stored_secrets"]
