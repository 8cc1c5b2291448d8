"""Which of the hub's variables a sandbox gets."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase

from hub.processes.launcher import inherited
from hub.sandbox.cleaning import without_logins

CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_ALLOWED = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "NO_COLOR", "LANG", "LANGUAGE", "LC_*", "TZ", "TZDIR"),
    *("LOCALE_ARCHIVE", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "GIT_AUTHOR_*", "GIT_COMMITTER_*"),
    *("NVM_DIR", "PYENV_ROOT", "PYENV_VERSION", "RBENV_ROOT", "ASDF_DATA_DIR", "VOLTA_HOME", "RUSTUP_HOME"),
    *("RUSTUP_TOOLCHAIN", "GOROOT", "JAVA_HOME", "DOTNET_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX", "LD_LIBRARY_PATH"),
    *CERTIFICATES,
)
_INDEXES = (
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST", "UV_INDEX_URL", "UV_DEFAULT_INDEX", "GOPROXY"),
    *("npm_config_registry", "NPM_CONFIG_REGISTRY"),
)


def allowed(patterns: Iterable[str] = ()) -> dict[str, str]:
    """Locale, toolchains, package indexes less their passwords, and what the patterns match."""
    wanted = (*_ALLOWED, *patterns)
    own = inherited()
    env = {name: value for name, value in own.items() if any(fnmatchcase(name, one) for one in wanted)}
    return env | {name: without_logins(own[name]) for name in _INDEXES if name in own}


def unsetting_the_rest() -> list[str]:
    """A command prefix, for a process that is started with the hub's environment."""
    kept = allowed()
    unwanted = [name for name, value in os.environ.items() if name and kept.get(name) != value]
    return ["/usr/bin/env", *(f"-u{name}" for name in unwanted)]
