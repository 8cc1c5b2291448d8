// What every page does, and the choice of what else it needs.
import "./buttons.js";
import { localTimes, optional } from "./dom.js";
import "./forms.js";
import * as live from "./live.js";
import "./notifications.js";
import * as outbox from "./outbox.js";
import "./sidebar.js";

localTimes(document);

if (optional("#conversation")) await import("./chat.js");
if (optional("[data-live]")) await import("./refresh.js");
if (optional(".listing")) await import("./listings.js");
if (optional(".diff")) await import("./changes.js");
live.on("chats", outbox.send); // every connection begins with these
live.connect();
