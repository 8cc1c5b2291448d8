// Loaded into pi, which has no option for either job: adds clawmini-lite as MCP tools, and closes .clawmini to file tools.
import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const { lite, closed } = SETTINGS; // the driver fills this in

const real = (path) => (existsSync(path) ? realpathSync(path) : join(real(dirname(path)), basename(path)));
const within = (path, folder) => `${path}/`.toLowerCase().startsWith(join(folder, "/").toLowerCase());

// The spellings that pi's own tools accept.
function target(cwd, given) {
  const path = String(given ?? ".").replace(/^@/, "").replace(/^~(?=\/|$)/, homedir());
  return real(resolve(cwd, path.startsWith("file://") ? fileURLToPath(path) : path));
}

export default function (pi) {
  if (lite) pi.registerMcpServer("clawmini", lite);
  pi.on("tool_call", ({ toolName, input }, { cwd }) => {
    if (!closed || !["read", "write", "edit", "grep", "find", "ls"].includes(toolName)) return;
    const path = target(cwd, input.path);
    if (within(path, closed)) return { block: true, reason: ".clawmini is closed to agents." };
    if (toolName === "grep" && within(closed, path)) {
      return { block: true, reason: "That folder holds .clawmini. Search a subfolder." };
    }
  });
}
