"""From a platform to a chat's log. One message passes through these, in this order:

reception    `Reception.accept` gets it from the platform, and returns once it is on disk
history      only after an outage: leaves out what has been handled
intake       `Intake.hears` checks the owner, and `Intake.store` finds the chat and submits the message
answerable   says which open requests it may answer
quotes       completes a quote that the service cut short
downloads    fetches its files, once it is stored
"""
