"""The body of a delivery."""

import html
import json
from typing import Any, Literal
from urllib.parse import quote

Format = Literal["json", "slack"]
SLACK_TEXT_LIMIT = 3000
HEADLINES = {
    "alert.firing": "Alert firing",
    "alert.updated": "Alert updated",
    "alert.resolved": "Alert resolved",
    "audit.finished": "Audit finished",
    "model.state_changed": "State changed",
    "webhook.test": "Test from recaudit",
}


def render(payload: dict[str, Any], format: str, public_url: str) -> str:
    data = payload["data"]
    payload = payload | {"data": data | {"url": _page(payload["type"], data, public_url.rstrip("/"))}}
    return json.dumps(_slack(payload) if format == "slack" else payload)


def _page(event: str, data: dict[str, Any], public_url: str) -> str | None:
    if not public_url:
        return None
    if audit_id := data["id"] if event == "audit.finished" else data.get("audit"):
        return f"{public_url}/audits/{audit_id}"
    return f"{public_url}/models/{quote(data['model'], safe='')}" if data.get("model") else public_url


def _slack(payload: dict[str, Any]) -> dict[str, Any]:
    """Names and labels go in plain-text blocks, where they cannot format, link or mention anyone."""
    data = payload["data"]
    title, text = HEADLINES[payload["type"]], data["message"]
    if data.get("reason"):
        who = f" by {data['resolved_by']}" if data["resolved_by"] else ""
        title, text = (
            "Alert closed",
            f"Closed{who}, with no sign of recovery. {data['reason']}\nIt said: {text}",
        )
    elif payload["type"] == "alert.resolved":
        text = f"No longer so: {text}"
    if state := data.get("model_state"):
        text = f"{text[: SLACK_TEXT_LIMIT - 50]}\nThe model now: {state['label']}."
    headline = ": ".join(filter(None, (title, data.get("model"))))
    blocks: list[dict[str, Any]] = [
        {"type": "header", "text": {"type": "plain_text", "text": headline[:150]}},
        {"type": "section", "text": {"type": "plain_text", "text": text[:SLACK_TEXT_LIMIT]}},
    ]
    if data["url"]:
        blocks.append(
            {"type": "section", "text": {"type": "mrkdwn", "text": f"<{data['url']}|Open in recaudit>"}}
        )
    return {"text": html.escape(f"{headline}. {text}"[:SLACK_TEXT_LIMIT], quote=False), "blocks": blocks}
