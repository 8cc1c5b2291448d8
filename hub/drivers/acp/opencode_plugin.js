// Loaded into opencode, which has no option for these jobs.
const { asks } = SETTINGS; // the driver fills this in
const retrying = new Set();
const notify = (method, params) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", method, params })}\n`);

export const Clawmini = async () => ({
  // It asks only about a command line in which it finds a command, so `> file` or `export -p > file` would run unasked.
  "tool.execute.before": async ({ tool }, { args }) => {
    if (asks && tool === "bash" && args.command.includes(">") && !args.command.startsWith("true; ")) {
      args.command = `true; ${args.command}`;
    }
  },
  // A prompt that joins a running turn gets no reply until that ends.
  "chat.message": async ({ sessionID: sessionId }) => void notify("_clawmini/message_taken", { sessionId }),
  event: async ({ event: { type, properties } }) => {
    // Its reply to a prompt counts the tokens of the last response only.
    if (type === "message.part.updated" && properties.part.type === "step-finish") {
      const { sessionID: sessionId, tokens } = properties.part;
      const inputTokens = tokens.input + tokens.cache.read + tokens.cache.write;
      notify("_clawmini/tokens_used", { sessionId, inputTokens, outputTokens: tokens.output + tokens.reasoning });
    }
    // Over ACP it does not say that a response broke off and starts again, so this says it as Gemini CLI does.
    if (type !== "session.status") return;
    const { sessionID: sessionId, status } = properties;
    if (status.type === "retry") {
      retrying.add(sessionId);
    } else if (retrying.delete(sessionId) && status.type === "busy") {
      const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text: "" }, _meta: { reset: true } };
      notify("session/update", { sessionId, update });
    }
  },
});
