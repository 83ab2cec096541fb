"""The secret behind cookies, form tokens and share links. The first process to need it makes it."""

import secrets
from contextlib import suppress

from flask import Flask, Request, current_app, request
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from sqlalchemy.exc import IntegrityError, SQLAlchemyError

from recaudit_service.pages.tables import SigningSecret
from recaudit_service.platform.web import current_backend

ONLY_ROW = 1


def load_secret() -> str | bytes:
    """Sets the app's secret key. Not at start-up, which must not wait for the database."""
    if current_app.secret_key is None:
        database = current_backend().database
        with suppress(IntegrityError), database.write() as session:
            if session.get(SigningSecret, ONLY_ROW) is None:
                session.add(SigningSecret(id=ONLY_ROW, secret=secrets.token_urlsafe(48)))
        with database.read() as session:
            current_app.secret_key = session.get_one(SigningSecret, ONLY_ROW).secret
    return current_app.secret_key


class SignedCookie(SecureCookieSessionInterface):
    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        if self.get_cookie_name(app) in request.cookies:
            # With the database down, a page says so itself, and a health check must still answer.
            with suppress(SQLAlchemyError):
                load_secret()
        return super().open_session(app, request) or self.session_class()

    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure or current_backend().settings.public_url.startswith("https:")
