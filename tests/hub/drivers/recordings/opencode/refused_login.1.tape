> {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": {"name": "clawmini", "version": "0.1.0"}}}
< {"jsonrpc":"2.0","id":0,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"mcpCapabilities":{"http":true,"sse":true},"promptCapabilities":{"embeddedContext":true,"image":true},"sessionCapabilities":{"close":{},"fork":{},"list":{},"resume":{}}},"authMethods":[{"description":"Run `opencode auth login` in the terminal","name":"Login with opencode","id":"opencode-login"}],"agentInfo":{"name":"OpenCode","version":"1.19.5"}}}
> {"jsonrpc": "2.0", "id": 1, "method": "session/new", "params": {"cwd": "/ROOT/workspace", "mcpServers": [{"command": "/ROOT/workspace/.clawmini/run/bin/clawmini-lite", "args": ["mcp"], "name": "clawmini", "env": [{"name": "CLAW_API_TOKEN", "value": "dummy-token"}, {"name": "CLAW_API_URL", "value": "http://API"}, {"name": "CLAW_LITE_FILES", "value": "/ROOT/workspace"}]}]}}
< {"jsonrpc":"2.0","id":1,"result":{"sessionId":"ses_d294c43eaffeMSNRvMvffDnUv3","configOptions":[{"id":"model","name":"Model","category":"model","type":"select","currentValue":"mock/m1","options":[{"value":"mock/m1","name":"mock/m1"},{"value":"mock/m2","name":"mock/m2"}]},{"id":"mode","name":"Session Mode","category":"mode","type":"select","currentValue":"clawmini","options":[{"value":"clawmini","name":"clawmini"},{"value":"build","name":"build","description":"The default agent. Executes tools based on configured permissions."},{"value":"plan","name":"plan","description":"Plan mode. Disallows all edit tools."}]}]}}
> {"jsonrpc": "2.0", "id": 2, "method": "session/prompt", "params": {"sessionId": "ses_d294c43eaffeMSNRvMvffDnUv3", "prompt": [{"type": "text", "text": "[[401]]"}]}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d294c43eaffeMSNRvMvffDnUv3","update":{"sessionUpdate":"available_commands_update","availableCommands":[{"name":"customize-opencode","description":"Use ONLY when the user is editing or creating opencode's own configuration: opencode.json, opencode.jsonc, files under .opencode/, or files under ~/.config/opencode/. Also use when creating or fixing opencode agents, subagents, skills, plugins, MCP servers, or permission rules. Do not use for the user's own application code, or for any project that is not configuring opencode itself."},{"name":"init","description":"guided AGENTS.md setup"},{"name":"review","description":"review changes [commit|branch|pr], defaults to uncommitted"}]}}}
! timestamp=2027-01-02T14:00:33.902Z level=ERROR run=d6a7fe5e message="stream error" providerID=mock modelID=m1 session.id=ses_d294c43eaffeMSNRvMvffDnUv3 small=false agent=clawmini mode=primary error.error="AI_APICallError: Scripted invalid API key"
! timestamp=2027-01-02T14:00:33.906Z level=ERROR run=d6a7fe5e message=process session.id=ses_d294c43eaffeMSNRvMvffDnUv3 messageID=msg_2d6b3bc6b0010pgLHWdwxCKRkM error="Scripted invalid API key" stack="AI_APICallError: Scripted invalid API key\n    at <anonymous> (/$bunfs/root/chunk-rf2sreks.js:6:14263)\n    at async <anonymous> (/$bunfs/root/chunk-rf2sreks.js:6:12773)"
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d294c43eaffeMSNRvMvffDnUv3","update":{"sessionUpdate":"usage_update","used":0,"size":1000000,"cost":{"amount":0,"currency":"USD"}}}}
! Error handling request {
!   jsonrpc: "2.0",
!   id: 2,
!   method: "session/prompt",
!   params: {
!     sessionId: "ses_d294c43eaffeMSNRvMvffDnUv3",
!     prompt: [
!       [Object ...]
!     ],
!   },
! } {
!   code: -32603,
!   message: "Internal error: Scripted invalid API key",
!   data: {
!     service: "session",
!     errorName: "APIError",
!   },
! }
< {"jsonrpc":"2.0","id":2,"error":{"code":-32603,"message":"Internal error: Scripted invalid API key","data":{"service":"session","errorName":"APIError"}}}
