"""Webhooks: addresses through which CI or a monitor reaches one chat, and can do nothing else."""
