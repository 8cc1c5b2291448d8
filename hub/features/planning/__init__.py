"""`/plan`: turns that can change nothing, in the chat's own session, until the owner approves what they propose."""
