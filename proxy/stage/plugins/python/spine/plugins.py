"""What a Python plugin imports."""

from __future__ import annotations

from typing import Any


class SpinePlugin:
    """Subclass this, and override the hooks that you need.

    A hook returns the new value of its last argument, or None to keep it.
    """

    name: str = "unnamed-plugin"

    def on_startup(self, config: Any) -> None:
        """Runs when the plugin is loaded."""

    def on_tool_call(self, tool_name: str, arguments: dict[str, Any]) -> dict[str, Any] | None:
        """Runs before the guards and the server see a call."""
        return None

    def on_tool_response(self, tool_name: str, arguments: dict[str, Any], response: Any) -> Any:
        """Runs before the model sees a tool's result."""
        return response

    def on_resource_response(self, uri: str, response: Any) -> Any:
        """Runs before the model sees a resource."""
        return response

    def on_prompt_response(self, prompt_name: str, response: Any) -> Any:
        """Runs before the model sees a prompt."""
        return response

    def on_tool_list(self, tools: list[dict[str, Any]]) -> list[dict[str, Any]] | None:
        """Runs when the catalog changes. A tool that is left out cannot be called."""
        return tools

    def on_shutdown(self) -> None:
        """Runs when the plugin is unloaded."""


class PluginBlockError(Exception):
    """Raise this to refuse a call. The model reads the message."""

    def __init__(self, message: str = "no reason was given") -> None:
        super().__init__(message)
        self.message = message
