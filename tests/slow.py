"""Which tests `make test` leaves to `make test-slow`, so that it takes under three minutes on two cores.

A hub's start costs most of a test, so these are the files that start many. Each pattern is matched against a test's id.
"""

from fnmatch import fnmatchcase

PATTERNS = """
    adapters/contract/*discord*  adapters/contract/*slack*  adapters/contract/*pigeon*
    adapters/contract/test_faults.py*  adapters/contract/test_original.py*  adapters/contract/test_other_chats.py*
    adapters/discord/*  adapters/slack/test_receiving.py*  adapters/slack/test_pairing.py*
    adapters/test_certificates.py*  adapters/test_pairing.py*  adapters/telegram/test_messages.py*
    adapters/core/test_rate_limits.py*  adapters/telegram/test_connection.py*  adapters/telegram/test_proxy.py*
    adapters/web/test_browser*  adapters/web/test_every_screen.py*  adapters/web/test_managing.py*
    adapters/web/test_guard.py*  adapters/web/test_pages.py*  agent_api/test_chat_routes.py*
    chaos/*storm*  test_limits.py*  hub/cli/test_agents.py*  hub/workspace/test_secrets.py*
    hub/drivers/test_templates.py*  hub/engine/test_log_is_the_truth.py*  hub/engine/test_migration.py*
    hub/engine/test_outages.py*  hub/engine/test_shell_agents.py*
    hub/features/compaction/*  hub/features/memory/test_embeddings.py*
    hub/features/jobs/test_faults.py*  hub/features/jobs/test_running.py*
    hub/features/permissions/test_settings_files.py*  hub/features/projects/test_branches.py*
    hub/features/subagents/*  hub/features/voice/test_conversation.py*  hub/features/webhooks/*
    hub/processes/*  hub/server/test_workspace_changes.py*
    hub/setup/test_doctor.py*  hub/setup/test_service.py*  hub/setup/test_wizard.py*
"""


def is_slow(test_id):
    return any(fnmatchcase(test_id, f"tests/{pattern}") for pattern in PATTERNS.split())
