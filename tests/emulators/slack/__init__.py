"""Slack's Web API and Socket Mode on loopback, written from its docs and slack-sdk's source."""

from tests.emulators.slack.users import FakeSlack

__all__ = ["FakeSlack"]
