// opencode asks only about a command line in which it finds a command, so `> file` or `export -p > file` would run unasked.
export const Clawmini = async () => ({
  "tool.execute.before": async ({ tool }, { args }) => {
    if (tool === "bash" && args.command.includes(">") && !args.command.startsWith("true; ")) {
      args.command = `true; ${args.command}`;
    }
  },
});
