"""From a chat's log to a platform. One answer passes through these, in this order:

outbound       starts a `Courier` for each chat
cursors        only at a start: finds the place in the log at which the courier goes on
delivery       `Courier.run` reads the record
core.routing   says to which conversation it goes
core.pieces    cuts it into messages
delivery       `Courier._deliver` sends each, writes its receipt and saves the cursor

Beside them, `requests` edits a request in place, and `progress` shows a turn while it runs.
"""
