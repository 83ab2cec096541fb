from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime

import httpx
import pytest
import standardwebhooks
from sqlalchemy import update

from recaudit import InputError
from recaudit_service.monitoring.webhooks import sending
from recaudit_service.monitoring.webhooks.addresses import check_addresses, check_url, is_public
from recaudit_service.monitoring.webhooks.delivery import RETRY_SECONDS, deliver_webhooks
from recaudit_service.monitoring.webhooks.tables import Delivery, Webhook
from recaudit_service.platform.database import now
from tests.support.gates import BY_GENDER, GOOD, POLICY, WORSE, Receiver, created

PRIVATE = """127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1
255.255.255.255 192.0.0.8 ::1 :: fd00::1 fe80::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1
64:ff9b::10.0.0.1 2002:a00:1::"""


def test_only_public_addresses_pass_the_check():
    assert [address for address in PRIVATE.split() if is_public(address)] == []
    assert all(
        map(
            is_public,
            ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34", "64:ff9b::93.184.216.34"],
        )
    )
    with pytest.raises(InputError, match="RECAUDIT_ALLOW_PRIVATE_WEBHOOKS"):
        check_addresses(["93.184.216.34", "10.0.0.1"], allow_private=False)


@pytest.mark.parametrize(
    "host", ["localhost", "a.LOCALHOST.", "127.1", "2130706433", "0x7f000001", "[::1]", "10.0.0.1:8443"]
)
def test_a_private_host_is_refused_however_it_is_written_unless_the_operator_allows_it(host):
    check_url(f"http://{host}/hook", allow_private=True)
    with pytest.raises(InputError, match="private"):
        check_url(f"http://{host}/hook", allow_private=False)


@pytest.mark.parametrize(
    "url",
    [
        "ftp://a.example",
        "a.example",
        "http://",
        "http://me:pw@a.example",
        "http://a.example:99999",
        "http://[::",
    ],
)
def test_an_unusable_url_is_refused(url):
    with pytest.raises(InputError, match="http or https"):
        check_url(url, allow_private=True)


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver.start()


def register(service, url, **fields):
    service.backend.settings.allow_private_webhooks = True
    return created(service, "/v1/webhooks", url=url, **fields)


def log(service, webhook):
    return service.get(f"/v1/webhooks/{webhook['id']}/deliveries")["data"]


def send_test(service, webhook):
    assert service.http.post(f"/v1/webhooks/{webhook['id']}/test").status_code == 202
    deliver_webhooks(service.backend)
    return log(service, webhook)[0]


def retry_now(service):
    with service.backend.database.write() as session:
        session.execute(update(Delivery).where(Delivery.status == "pending").values(next_attempt_at=now()))
    deliver_webhooks(service.backend)


@pytest.mark.slow
def test_finished_audits_are_signed_and_sent_once_by_many_schedulers(any_service, receiver):
    service, webhook = any_service, register(any_service, receiver.url, model="feed")
    audits = [service.audit(files, model="feed") for files in (GOOD, {"ratings": b"nonsense"})]
    service.http.post(f"/v1/audits/{service.post_audit(GOOD, model='other').json()['id']}/cancel")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(deliver_webhooks, [service.backend] * 4))
    verifier = standardwebhooks.Webhook(webhook["secret"])
    told = [verifier.verify(body, headers)["data"] for _, headers, body in receiver.requests]
    assert sorted((each["id"], each["status"]) for each in told) == [
        (audits[0]["id"], "succeeded"),
        (audits[1]["id"], "failed"),
    ]
    assert "secret" not in service.get(f"/v1/webhooks/{webhook['id']}")


def test_a_resolution_waits_behind_its_alert_which_keeps_its_id(service, receiver):
    webhook = register(service, receiver.url, events=["alert.firing", "alert.resolved"])
    receiver.statuses.append(503)
    for files in (WORSE, GOOD):
        service.audit(files, BY_GENDER | {"policy": POLICY})
    deliver_webhooks(service.backend)
    assert [len(each["attempts"]) for each in log(service, webhook)] == [0, 1]
    retry_now(service)
    retry_now(service)
    assert [payload["type"] for payload in receiver.payloads()] == [
        "alert.firing",
        "alert.firing",
        "alert.resolved",
    ]
    assert len({headers["webhook-id"] for _, headers, _ in receiver.requests}) == 2


def test_retries_back_off_and_then_give_up(service, receiver):
    webhook, pauses = register(service, receiver.url), []
    receiver.statuses += [500] * 20
    service.http.post(f"/v1/audits/{service.post_audit(GOOD).json()['id']}/cancel")
    while (delivery := log(service, webhook)[0])["status"] == "pending":
        pauses.append((datetime.fromisoformat(delivery["next_attempt_at"]) - now()).total_seconds())
        retry_now(service)
    assert pauses == sorted(pauses) and pauses[-1] == pytest.approx(RETRY_SECONDS[-1], abs=60)
    assert [attempt["status_code"] for attempt in delivery["attempts"]] == [500] * (len(RETRY_SECONDS) + 1)


def test_a_redirect_is_not_followed(service, receiver):
    receiver.statuses.append(307)
    delivery = send_test(service, register(service, receiver.url))
    assert delivery["status"] == "failed" and "Redirects are not followed" in delivery["attempts"][0]["error"]
    assert len(receiver.requests) == 1


def test_a_name_is_resolved_once_and_the_checked_address_is_the_one_used(service, receiver, monkeypatch):
    asked = []

    async def resolve(host):
        asked.append(host)
        return ["127.0.0.1"]

    monkeypatch.setattr(sending, "resolve", resolve)
    webhook = register(service, f"http://hooks.localhost:{receiver.port}/hook")
    assert send_test(service, webhook)["status"] == "delivered"
    assert (asked, receiver.requests[0][1]["Host"]) == (
        ["hooks.localhost"],
        f"hooks.localhost:{receiver.port}",
    )
    service.backend.settings.allow_private_webhooks = False
    assert "private address" in send_test(service, webhook)["attempts"][0]["error"]
    assert len(receiver.requests) == 1


def test_a_receiver_that_never_answers_is_given_up_on(service, monkeypatch):
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 0.2)
    with Receiver() as silent:
        silent.server.server_activate()
        assert "No answer" in send_test(service, register(service, silent.url))["attempts"][0]["error"]


def test_slack_gets_a_message_in_which_names_stay_text(service, receiver):
    service.backend.settings.public_url = "https://audits.example/"
    webhook = register(service, receiver.url, format="slack", events=["alert.firing"])
    audit = service.audit(WORSE, BY_GENDER | {"policy": POLICY}, model="<!channel>")
    deliver_webhooks(service.backend)
    (message,) = receiver.payloads()
    assert message["text"].startswith("Alert firing: &lt;!channel&gt;") and "gender = F" in message["text"]
    marked_up = [
        block["text"]["text"] for block in message["blocks"] if block["text"]["type"] != "plain_text"
    ]
    assert marked_up == [f"<https://audits.example/audits/{audit['id']}|Open in recaudit>"]
    assert "hook" not in service.get(f"/v1/webhooks/{webhook['id']}")["url"]


def cancel_an_audit(service):
    service.http.post(f"/v1/audits/{service.post_audit(GOOD).json()['id']}/cancel")


def test_both_secrets_sign_during_an_overlap_and_only_the_new_one_after_it(service, receiver):
    webhook = register(service, receiver.url)
    secrets = [webhook["secret"]]

    def accepted_after_rotating(**query):
        secrets.append(
            service.http.post(f"/v1/webhooks/{webhook['id']}/rotate", params=query).json()["secret"]
        )
        send_test(service, webhook)
        _, headers, body = receiver.requests[-1]
        accepted = []
        for place, secret in enumerate(secrets):
            with suppress(standardwebhooks.WebhookVerificationError):
                standardwebhooks.Webhook(secret).verify(body, headers)
                accepted.append(place)
        return accepted

    assert accepted_after_rotating() == [0, 1]
    assert accepted_after_rotating() == [0, 1, 2]
    assert accepted_after_rotating(overlap_seconds=0) == [3]


def test_a_410_turns_the_webhook_off_until_it_is_enabled(any_service, receiver):
    service, webhook = any_service, register(any_service, receiver.url)
    receiver.statuses += [500, 410]
    for _ in range(3):
        cancel_an_audit(service)
        deliver_webhooks(service.backend)
    assert [each["status"] for each in log(service, webhook)] == ["failed", "failed"]
    assert service.get(f"/v1/webhooks/{webhook['id']}")["disabled_at"]
    assert service.http.post(f"/v1/webhooks/{webhook['id']}/enable").json()["disabled_at"] is None
    cancel_an_audit(service)
    deliver_webhooks(service.backend)
    assert (log(service, webhook)[0]["status"], len(receiver.requests)) == ("delivered", 3)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("120", 120), ("9" * 400, 43_200), ("Fri, 01 Jan 2100 00:00:00 GMT", 43_200)],
    ids=["seconds", "huge", "date"],
)
def test_retry_after_holds_back_all_of_a_webhooks_messages(service, monkeypatch, header, seconds):
    async def slow_down(*_):
        return httpx.Response(429, headers={"Retry-After": header})

    monkeypatch.setattr(sending, "_post", slow_down)
    webhook = register(service, "http://127.0.0.1/never-sent")
    for _ in range(2):
        cancel_an_audit(service)
        deliver_webhooks(service.backend)
    second, first = log(service, webhook)
    wait = datetime.fromisoformat(first["next_attempt_at"]) - now()
    assert wait.total_seconds() == pytest.approx(seconds, abs=30) and second["attempts"] == []


def test_a_webhook_that_cannot_be_signed_fails_alone(service, receiver):
    broken, sound = register(service, receiver.url), register(service, receiver.url)
    with service.backend.database.write() as session:
        session.get(Webhook, broken["id"]).secret = "whsec_"
    cancel_an_audit(service)
    deliver_webhooks(service.backend)
    assert log(service, sound)[0]["status"] == "delivered"
    assert "Could not send" in log(service, broken)[0]["attempts"][0]["error"]
