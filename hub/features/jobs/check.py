"""What `clawmini doctor` says of jobs."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime

from hub.api import Workspace, chats
from hub.api.checks import Finding
from hub.features.jobs.book import Book


async def check(workspace: Workspace) -> AsyncIterator[Finding]:
    for chat_id in chats.ids(workspace):
        book = Book(workspace, chat_id)
        book.refresh(datetime.now(UTC))
        for problem in filter(None, (book.unreadable, *(job.error for job in book.broken.values()))):
            yield Finding(f"jobs of {chat_id}", problem, fault=True)
