"""An OpenID Connect provider on loopback, whose answers a test can spoil."""

import base64
import hashlib
import json
import secrets
import time
from html import escape
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

from tests.support.proxies import HttpServer

CLIENT_ID, CLIENT_SECRET = "recaudit-pages", "the-clients-secret"
ADA = {"sub": "u-17", "name": "Ada Example", "email": "ada@example.com", "groups": ["reviewers"]}


class Provider(HttpServer):
    def __init__(self):
        super().__init__()
        # Another site than the service's 127.0.0.1, so that the browser applies its rules for cookies.
        self.issuer = f"http://localhost:{self.port}/realm"
        self.key, self.other_key = (RSAKey.generate_key(2048, {"kid": "one"}) for _ in range(2))
        self.reset()

    def reset(self):
        self.claims, self.userinfo, self.redirect, self.token, self.grants = dict(ADA), {}, {}, {}, {}
        self.signing_key, self.down, self.asks_user = self.key, (), True

    def answer(self, method, path, headers, body):
        address = urlsplit(path)
        name = address.path.rpartition("/")[2]
        if name in self.down:
            return 503, [], b"Down for maintenance"
        if name == "authorize":
            return self._authorize(dict(parse_qsl(address.query)))
        document = {
            "openid-configuration": self._metadata,
            "jwks": lambda: {"keys": [self.key.as_dict(private=False)]},
            "token": lambda: self._token(headers, dict(parse_qsl(body.decode()))),
            "userinfo": lambda: {"sub": self.claims["sub"]} | self.userinfo,
        }.get(name, lambda: {"error": "not_found"})()
        status = 400 if "error" in document else 200
        return status, [("Content-Type", "application/json")], json.dumps(document).encode()

    def _metadata(self):
        return {
            "issuer": self.issuer,
            "authorization_endpoint": f"{self.issuer}/authorize",
            "token_endpoint": f"{self.issuer}/token",
            "userinfo_endpoint": f"{self.issuer}/userinfo",
            "jwks_uri": f"{self.issuer}/jwks",
            "id_token_signing_alg_values_supported": ["RS256"],
        }

    def _authorize(self, asked):
        assert asked["client_id"] == CLIENT_ID and "openid" in asked["scope"].split()
        self.grants[code := secrets.token_hex()] = asked
        back = f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']} | self.redirect)}"
        if not self.asks_user:
            return 302, [("Location", back)], b""
        return 200, [("Content-Type", "text/html")], f'<a href="{escape(back)}">It is me</a>'.encode()

    def _token(self, headers, form):
        asked = self.grants.pop(form["code"], None)
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        if not (
            asked
            and base64.b64decode(headers["Authorization"].split()[1]).decode()
            == f"{CLIENT_ID}:{CLIENT_SECRET}"
            and asked["code_challenge"] == challenge.decode().rstrip("=")
            and asked["redirect_uri"] == form["redirect_uri"]
        ):
            return {"error": "invalid_grant"}
        now = int(time.time())
        claims = {"iss": self.issuer, "aud": CLIENT_ID, "iat": now, "exp": now + 300, "nonce": asked["nonce"]}
        signed = jwt.encode(
            {"alg": "RS256", "kid": "one"}, _without_nulls(claims | self.claims), self.signing_key
        )
        return _without_nulls(
            {"access_token": "opaque", "token_type": "Bearer", "id_token": signed} | self.token
        )


def _without_nulls(document):
    return {name: value for name, value in document.items() if value is not None}
