"""What every chat adapter shares. An adapter implements `platform.Platform` and hands it to `bridge.serve`.

`bridge` joins the parts in a `link.Link`. To follow a message in, read `incoming`; for an answer out, `outgoing`.

An adapter is written with:   platform, messages, errors, config, checks, clock, choices, prefix, strangers
Both directions use:          connection, retry, state, conversations, receipts, reactions, buttons
The hub is offered:           chat_command, bots
"""
