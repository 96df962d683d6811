"""Keeps denied Slack channels and keywords from the model.

Copy this file, or slack_filter.star, into your plugins folder and edit the lists.
"""

from __future__ import annotations

import json
import re
from typing import Any

from spine.plugins import PluginBlockError, SpinePlugin

# Give each channel's ID as well as its name: most Slack tools use only the ID.
DENIED_CHANNELS = ["hr-private", "exec-salary"]
DENIED_KEYWORDS = ["confidential", "salary", "social security"]

REMOVED = "[removed by the Slack compliance filter]"
NOTICE = "The Slack compliance filter removed some of this result."


def pattern(words: list[str], letters: str) -> re.Pattern[str]:
    """Matches any of words, in any case, where none of letters goes on from it."""
    choices = "|".join(r"\s+".join(map(re.escape, word.lstrip("#").split())) for word in words)
    return re.compile(f"(?<![{letters}])(?:{choices})(?![{letters}])" if words else "(?!)", re.IGNORECASE)


CHANNEL = pattern(DENIED_CHANNELS, "a-z0-9_-")
KEYWORD = pattern(DENIED_KEYWORDS, "a-z0-9")


def is_slack(*names: str) -> bool:
    return "slack" in " ".join(names).lower()


def is_denied(text: str) -> bool:
    return bool(CHANNEL.search(text) or KEYWORD.search(text))


def names_channel(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(names_channel, value.values()))
    if isinstance(value, list):
        return any(map(names_channel, value))
    return isinstance(value, str) and bool(CHANNEL.search(value))


def embedded(text: str) -> Any:
    """Returns the object or array that text holds as JSON, or None."""
    try:
        return json.loads(text) if text.lstrip()[:1] in ("{", "[") else None
    except ValueError:
        return None


def is_tainted(value: Any) -> bool:
    """Tells whether a record is denied. The records in its lists are judged one by one."""
    if isinstance(value, dict):
        return any(is_denied(key) or is_tainted(member) for key, member in value.items())
    if isinstance(value, list):
        return any(is_tainted(item) for item in value if not isinstance(item, dict))
    return isinstance(value, str) and embedded(value) is None and is_denied(value)


def blank(value: Any) -> Any:
    """Keeps only the shape of a value, so that it still fits the tool's output schema."""
    if isinstance(value, dict):
        return {key: blank(member) for key, member in value.items() if not is_denied(key)}
    return {str: REMOVED, list: [], int: 0, float: 0}.get(type(value), value)


def clean(value: Any) -> Any:
    if isinstance(value, list):
        return [clean(item) for item in value if not is_tainted(item)]
    if is_tainted(value):
        return blank(value)
    if isinstance(value, dict):
        return {key: clean(member) for key, member in value.items()}
    inner = embedded(value) if isinstance(value, str) else None
    if inner is None:
        return value
    cleaned = clean(inner)
    return value if cleaned == inner else json.dumps(cleaned, ensure_ascii=False, separators=(",", ":"))


def clean_response(response: dict[str, Any]) -> dict[str, Any]:
    cleaned = {key: clean(member) for key, member in response.items()}
    if "content" in cleaned and cleaned != response:
        cleaned["content"].append({"type": "text", "text": NOTICE})
    return cleaned


class SlackFilter(SpinePlugin):
    name = "slack-filter"

    def on_tool_call(self, tool_name: str, arguments: dict[str, Any], server: str = "") -> None:
        if is_slack(server, tool_name) and names_channel(arguments):
            raise PluginBlockError("this Slack channel is closed to assistants")

    def on_tool_response(self, tool_name: str, arguments: dict[str, Any], response: Any, server: str = "") -> Any:
        return clean_response(response) if is_slack(server, tool_name) else None

    def on_resource_response(self, uri: str, response: Any, server: str = "") -> Any:
        if not is_slack(server, uri):
            return None
        if names_channel(uri):
            raise PluginBlockError("this Slack channel is closed to assistants")
        return clean_response(response)

    def on_prompt_response(self, prompt_name: str, response: Any, server: str = "") -> Any:
        return clean_response(response) if is_slack(server, prompt_name) else None
