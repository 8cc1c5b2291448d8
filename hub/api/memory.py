"""Agents' memories, and search over them and the chats."""

from hub.features.memory.actions import add_memory, forget_memory, list_memories, search

__all__ = ["add_memory", "forget_memory", "list_memories", "search"]
