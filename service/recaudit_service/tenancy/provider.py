"""Asks an OpenID Connect provider who a browser's user is: the code flow, with a state, a nonce and PKCE."""

import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import MismatchingStateError
from authlib.integrations.flask_client import OAuth
from flask import current_app
from requests import RequestException
from werkzeug.wrappers import Response

from recaudit_service.platform.problems import ApiError
from recaudit_service.platform.settings import Settings
from recaudit_service.tenancy.people import Person

TIMEOUT_SECONDS = 5
CLOCK_SLACK_SECONDS = 60
UNAVAILABLE = "The sign-in provider is not answering. Try again shortly."

log = logging.getLogger(__name__)
# Anyone can start a sign-in, so a provider that hangs must not take the threads that serve the API.
_turns = threading.BoundedSemaphore(2)


def redirect_to_provider(settings: Settings, callback_url: str) -> Response:
    with _provider(settings) as provider:
        offered = provider.load_server_metadata().get("scopes_supported") or []
        # Some providers name groups only under this scope, and others refuse a scope that they do not know.
        scope = settings.oidc_scopes or "profile email" + " groups" * ("groups" in offered)
        scopes = dict.fromkeys(["openid", *scope.split()])
        response: Response = provider.authorize_redirect(callback_url, scope=" ".join(scopes))
        return response


def returning_person(settings: Settings) -> Person:
    """Whom the provider has sent back. Authlib checks the signature, issuer, audience, expiry and nonce."""
    with _provider(settings) as provider:
        token = provider.authorize_access_token(leeway=CLOCK_SLACK_SECONDS)
        if "id_token" not in token:
            raise AuthlibBaseError("missing_id_token")
        claims = dict(token["userinfo"])
        is_thin = _groups(claims, settings) is None or "email" not in claims
        if is_thin and "userinfo_endpoint" in provider.server_metadata:
            claims = dict(provider.userinfo(token=token)) | claims
    return Person(f"{claims['iss']} {claims['sub']}", _name(claims), _groups(claims, settings) or [])


@contextmanager
def _provider(settings: Settings) -> Iterator[Any]:
    """Nothing is cached, so the provider's new keys count at once, and its outage is named as one."""
    if not _turns.acquire(timeout=1):
        raise ApiError(503, "provider_unavailable", UNAVAILABLE)
    try:
        yield OAuth(current_app).register(
            "provider",
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret,
            server_metadata_url=f"{settings.oidc_issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"code_challenge_method": "S256", "default_timeout": TIMEOUT_SECONDS},
        )
    except RequestException as error:
        status = None if error.response is None else error.response.status_code
        fields = {"cause": type(error).__name__, "status": status}
        log.warning("The sign-in provider is unavailable", extra={"fields": fields})
        raise ApiError(503, "provider_unavailable", UNAVAILABLE) from None
    except MismatchingStateError:
        detail = "That sign-in was not started in this browser, or was used already. Sign in again."
        raise ApiError(400, "stale_sign_in", detail) from None
    except AuthlibBaseError as error:
        # Anyone can put an error in the address, so its words go to the log and not on the page.
        log.warning("A sign-in was refused", extra={"fields": {"cause": str(error)[:200]}})
        detail = "The provider did not confirm who you are. If it happens again, the service's log says why."
        raise ApiError(403, "sign_in_refused", detail) from None
    finally:
        _turns.release()


def _groups(claims: Mapping[str, Any], settings: Settings) -> list[str] | None:
    """Dots lead into a nested claim, unless a claim has the whole name."""
    name = settings.oidc_groups_claim
    found: Any = claims
    for step in [name] if name in claims else name.split("."):
        found = found.get(step) if isinstance(found, Mapping) else None
    if isinstance(found, str):
        return [found]
    return [group for group in found if isinstance(group, str)] if isinstance(found, list) else None


def _name(claims: Mapping[str, Any]) -> str:
    """Many providers let people choose their display name, so it never stands alone."""
    email = None if claims.get("email_verified") in (False, "false") else claims.get("email")
    account = _tidy(email or claims.get("preferred_username") or claims["sub"])
    return f"{_tidy(claims['name'])} <{account}>" if claims.get("name") else account


def _tidy(text: Any) -> str:
    return "".join(each for each in str(text) if each.isprintable() and each not in "<>")[:150]
