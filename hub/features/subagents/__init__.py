"""Sub-agents: hidden chats that an agent hands work to, and the managed mode that is built on them."""
