"""Connections to PostgreSQL that notice a server which has stopped answering."""

import re
import time
from typing import Any

import psycopg
from psycopg.abc import RV, PQGen
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import ConnectionTimeout
from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.engine import ExceptionContext

from recaudit_service.platform.outages import POSTGRESQL_READ_ONLY

# Without these, a connection to a host that has vanished hangs for hours.
NETWORK_TIMEOUTS = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
QUIET_SECONDS = 3
PAUSE_SECONDS = 2
"""After a connection has timed out, how long others fail at once, so that requests do not pile up."""
SEVERAL_HOSTS = re.compile(r"(?P<before>[^:]+://(?:[^?]*@)?)(?P<hosts>[^/?@]*,[^/?@]*)(?P<after>[/?].*)?")


def postgres_address(url: str) -> URL:
    """Also takes libpq's `host1:port1,host2:port2`, and then connects to the one that accepts writes."""
    several = SEVERAL_HOSTS.fullmatch(url)
    if several and "@" not in (several["after"] or "").partition("?")[0]:
        hosts = conninfo_to_dict(f"postgresql://{several['hosts']}")
        address = make_url(several["before"] + (several["after"] or ""))
        address = address.update_query_dict({name: str(value) for name, value in hosts.items()})
    else:
        address = make_url(url)
    defaults = dict(NETWORK_TIMEOUTS)
    if "," in ",".join(address.normalized_query.get("host", ())):
        defaults["target_session_attrs"] = "read-write"
    return address.set(drivername="postgresql+psycopg", query=defaults | dict(address.query))


class WatchedConnection(psycopg.Connection[Any]):
    """A frozen server's kernel still answers keepalives, and the server enforces no timeout of its own.

    A statement may take any time, as long as the server answers a new connection meanwhile.
    """

    parameters: dict[str, Any]
    pinging = False

    def wait(self, gen: PQGen[RV], *arguments: Any, **named: Any) -> RV:
        return super().wait(self._watched(gen), *arguments, **named)

    def _watched(self, steps: PQGen[RV]) -> PQGen[RV]:
        """Psycopg resumes the steps ten times a second, with nothing ready if the server is quiet."""
        heard_at = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                overdue = not ready and time.monotonic() - heard_at > QUIET_SECONDS
                if overdue and (self.pinging or not self._server_answers()):
                    self.pgconn.finish()
                    raise psycopg.OperationalError("The server has stopped answering this connection.")
                if ready or overdue:
                    heard_at = time.monotonic()
                wanted = steps.send(ready)
        except StopIteration as end:
            result: RV = end.value
            return result

    def _server_answers(self) -> bool:
        this_host: dict[str, Any] = {
            "host": self.info.host,
            "hostaddr": self.info.hostaddr,
            "port": self.info.port,
        }
        try:
            psycopg.connect(**self.parameters | this_host).close()
        except psycopg.OperationalError as error:
            # A refusal, such as "too many clients", is an answer.
            return not isinstance(error, ConnectionTimeout)
        return True


def postgres_engine(url: str) -> Engine:
    engine = create_engine(
        postgres_address(url), pool_pre_ping=True, pool_size=8, max_overflow=4, hide_parameters=True
    )
    paused_until = 0.0

    @event.listens_for(engine, "do_connect")
    def connect(dialect: Any, record: Any, arguments: Any, parameters: dict[str, Any]) -> WatchedConnection:
        nonlocal paused_until
        if time.monotonic() < paused_until:
            raise ConnectionTimeout("connection timeout expired")
        try:
            connection = WatchedConnection.connect(*arguments, **parameters)
        except ConnectionTimeout:
            paused_until = time.monotonic() + PAUSE_SECONDS
            raise
        connection.parameters = parameters
        return connection

    ping = engine.dialect.do_ping

    def ping_briefly(connection: Any) -> bool:
        connection.pinging = True
        try:
            return ping(connection)
        finally:
            connection.pinging = False

    engine.dialect.do_ping = ping_briefly  # type: ignore[method-assign, assignment]
    event.listen(engine, "handle_error", _leave_a_standby)
    return engine


def _leave_a_standby(context: ExceptionContext) -> None:
    """After a failover, new connections find the new primary."""
    if getattr(context.original_exception, "sqlstate", None) == POSTGRESQL_READ_ONLY:
        context.is_disconnect = True
