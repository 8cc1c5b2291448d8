"""The workspace's web token, and the cookie that it is exchanged for.

A browser sends a cookie to every port of a host, so also to a server that an agent started and the owner looked at.
That is why a browser's cookie alone opens only the static files. The rest also needs a key that the page keeps in
`localStorage`, which no other port can see, or, where a browser can send no header, a signature in the address.
"""

import hashlib
import hmac
import secrets
from urllib.parse import quote

from aiohttp import web
from itsdangerous import BadData, URLSafeTimedSerializer

from hub.api import Workspace, protect, write_bytes

KEY_HEADER = "X-Clawmini-Key"
COOKIE_SECONDS = 90 * 24 * 3600


def same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


class Login:
    def __init__(self, workspace: Workspace) -> None:
        self._file = workspace.home / "web-token"
        # Two workspaces on one machine share the browser's cookies.
        self._cookie = "clawmini-" + hashlib.sha256(bytes(workspace.root)).hexdigest()[:8]

    def token(self) -> str:
        """Read each time, so that deleting the file logs everyone out at once."""
        token = self._file.read_text("utf-8-sig").strip() if self._file.exists() else ""
        if not token:
            token = secrets.token_urlsafe(32)
            write_bytes(self._file, token.encode())
        protect(token)
        return token

    def _serializer(self) -> URLSafeTimedSerializer:
        return URLSafeTimedSerializer(self.token(), salt="cookie", signer_kwargs={"digest_method": hashlib.sha256})

    def _sign(self, text: str) -> str:
        return hmac.new(self.token().encode(), text.encode(errors="replace"), "sha256").hexdigest()

    def grant(self, response: web.StreamResponse, *, browser: bool, secure: bool) -> str:
        """Set the cookie. Returns the key that goes with it; a script's cookie needs none."""
        nonce = secrets.token_hex(8) if browser else ""
        value = self._serializer().dumps(nonce)
        response.set_cookie(self._cookie, value, max_age=COOKIE_SECONDS, httponly=True, samesite="Lax", secure=secure)
        return nonce and self._sign(f"key:{nonce}")

    def address(self, path: str) -> str:
        """For an image or a download. With the cookie it opens that one file."""
        return f"{quote(path, errors='replace')}?signature={self._sign(f'file:{path}')}"

    def nonce(self, request: web.Request) -> str | None:
        """What the cookie holds, which is empty in a script's. None if there is no valid one."""
        try:
            return str(self._serializer().loads(request.cookies.get(self._cookie, ""), max_age=COOKIE_SECONDS))
        except BadData:
            return None

    def admits(self, request: web.Request) -> bool:
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return same(bearer.strip(), self.token())
        nonce = self.nonce(request)
        if nonce is None:
            return False
        # The only header that a page can give a WebSocket is its list of protocols.
        key = request.headers.get(KEY_HEADER) or request.headers.get("Sec-WebSocket-Protocol", "").rpartition(",")[2]
        return not nonce or same(key.strip(), self._sign(f"key:{nonce}"))

    def admits_to_file(self, request: web.Request) -> bool:
        """For what a browser fetches by itself, with the cookie and no key."""
        route = request.match_info.route.name
        signature = request.query.get("signature", "")
        signed = route == "download" and same(signature, self._sign(f"file:{request.path}"))
        return (signed or route == "static") and self.nonce(request) is not None
