"""A chat's webhooks, for a screen."""

from hub.api import Chat, quoted
from hub.api.listings import Action, Argument, Contents, Form, Listing, Row
from hub.features.webhooks import store


async def _read(chat: Chat) -> Contents:
    rows = []
    for name, hook in store.all_hooks(chat.workspace).items():
        if hook.chat == chat.id:
            question = f"Delete the webhook {name}? Its address stops working for good."
            delete = Action("Delete", f"/hooks delete {name}", question)
            effect = f"Wakes the agent with {quoted(hook.instruction, 200)}" if hook.instruction else "Notifies you"
            rows.append(Row(name, effect, actions=[delete]))
    return Contents("" if rows else "None. A webhook lets another service notify you or wake the agent.", rows)


_ARGUMENTS = (
    Argument("Webhook name", is_one_word=True),
    Argument("Instruction for the agent, if it is to be woken", is_optional=True),
)
LISTING = Listing("webhooks", "Webhooks", _read, [Form("Add a webhook", "/hooks add", _ARGUMENTS)])
