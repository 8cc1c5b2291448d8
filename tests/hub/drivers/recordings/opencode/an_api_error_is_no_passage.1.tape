> {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": {"name": "clawmini", "version": "0.1.0"}}}
< {"jsonrpc":"2.0","id":0,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"mcpCapabilities":{"http":true,"sse":true},"promptCapabilities":{"embeddedContext":true,"image":true},"sessionCapabilities":{"close":{},"fork":{},"list":{},"resume":{}}},"authMethods":[{"description":"Run `opencode auth login` in the terminal","name":"Login with opencode","id":"opencode-login"}],"agentInfo":{"name":"OpenCode","version":"1.19.5"}}}
> {"jsonrpc": "2.0", "id": 1, "method": "session/new", "params": {"cwd": "/ROOT/workspace", "mcpServers": [{"command": "/ROOT/workspace/.clawmini/run/bin/clawmini-lite", "args": ["mcp"], "name": "clawmini", "env": [{"name": "CLAW_API_TOKEN", "value": "dummy-token"}, {"name": "CLAW_API_URL", "value": "http://API"}, {"name": "CLAW_LITE_FILES", "value": "/ROOT/workspace"}]}]}}
< {"jsonrpc":"2.0","id":1,"result":{"sessionId":"ses_d294fd329ffeUrvwG0esKMbAjY","configOptions":[{"id":"model","name":"Model","category":"model","type":"select","currentValue":"mock/m1","options":[{"value":"mock/m1","name":"mock/m1"},{"value":"mock/m2","name":"mock/m2"}]},{"id":"mode","name":"Session Mode","category":"mode","type":"select","currentValue":"clawmini","options":[{"value":"clawmini","name":"clawmini"},{"value":"build","name":"build","description":"The default agent. Executes tools based on configured permissions."},{"value":"plan","name":"plan","description":"Plan mode. Disallows all edit tools."}]}]}}
> {"jsonrpc": "2.0", "id": 2, "method": "session/prompt", "params": {"sessionId": "ses_d294fd329ffeUrvwG0esKMbAjY", "prompt": [{"type": "text", "text": "[[text: The leak is in the cache: \u00abcl\u00e9\u00bb \ud83d\ude80 is never evicted.]][[run: echo a]][[400: Scripted refusal]]"}]}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d294fd329ffeUrvwG0esKMbAjY","update":{"sessionUpdate":"available_commands_update","availableCommands":[{"name":"customize-opencode","description":"Use ONLY when the user is editing or creating opencode's own configuration: opencode.json, opencode.jsonc, files under .opencode/, or files under ~/.config/opencode/. Also use when creating or fixing opencode agents, subagents, skills, plugins, MCP servers, or permission rules. Do not use for the user's own application code, or for any project that is not configuring opencode itself."},{"name":"init","description":"guided AGENTS.md setup"},{"name":"review","description":"review changes [commit|branch|pr], defaults to uncommitted"}]}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d294fd329ffeUrvwG0esKMbAjY","update":{"sessionUpdate":"agent_thought_chunk","messageId":"prt_2d6b02f0c00196w72pVbWXA6ES","content":{"type":"text","text":"Weighing it up in private."}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d294fd329ffeUrvwG0esKMbAjY","update":{"sessionUpdate":"agent_message_chunk","messageId":"msg_2d6b02d2c0017qrXiscZTg5FeD","content":{"type":"text","text":"T"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d294fd329ffeUrvwG0esKMbAjY","update":{"sessionUpdate":"agent_message_chunk","messageId":"msg_2d6b02d2c0017qrXiscZTg5FeD","content":{"type":"text","text":"he leak is in the cache:"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d294fd329ffeUrvwG0esKMbAjY","update":{"sessionUpdate":"agent_message_chunk","messageId":"msg_2d6b02d2c0017qrXiscZTg5FeD","content":{"type":"text","text":" «clé» 🚀 is never evicted."}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d294fd329ffeUrvwG0esKMbAjY","update":{"sessionUpdate":"tool_call","toolCallId":"call_4d0aa62efca64419","title":"bash","kind":"execute","status":"pending","locations":[{"path":"/ROOT/workspace"}],"rawInput":{"cwd":"/ROOT/workspace"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d294fd329ffeUrvwG0esKMbAjY","update":{"sessionUpdate":"tool_call_update","toolCallId":"call_4d0aa62efca64419","status":"in_progress","kind":"execute","title":"echo a","locations":[{"path":"/ROOT/workspace"}],"rawInput":{"command":"echo a","cwd":"/ROOT/workspace"}}}}
< {"jsonrpc":"2.0","id":0,"method":"session/request_permission","params":{"sessionId":"ses_d294fd329ffeUrvwG0esKMbAjY","toolCall":{"toolCallId":"call_4d0aa62efca64419","title":"echo a","kind":"execute","status":"pending","locations":[],"rawInput":{"command":"echo a"}},"options":[{"optionId":"once","kind":"allow_once","name":"Allow once"},{"optionId":"always","kind":"allow_always","name":"Always allow"},{"optionId":"reject","kind":"reject_once","name":"Reject"}]}}
> {"jsonrpc": "2.0", "id": 0, "result": {"outcome": {"outcome": "selected", "optionId": "once"}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d294fd329ffeUrvwG0esKMbAjY","update":{"sessionUpdate":"tool_call_update","toolCallId":"call_4d0aa62efca64419","status":"in_progress","kind":"execute","title":"echo a","locations":[{"path":"/ROOT/workspace"}],"rawInput":{"command":"echo a","cwd":"/ROOT/workspace"}}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d294fd329ffeUrvwG0esKMbAjY","update":{"sessionUpdate":"tool_call_update","toolCallId":"call_4d0aa62efca64419","status":"in_progress","kind":"execute","title":"echo a","locations":[{"path":"/ROOT/workspace"}],"rawInput":{"command":"echo a","cwd":"/ROOT/workspace"},"content":[{"type":"content","content":{"type":"text","text":"a\n"}}]}}}
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d294fd329ffeUrvwG0esKMbAjY","update":{"sessionUpdate":"tool_call_update","toolCallId":"call_4d0aa62efca64419","status":"completed","title":"echo a","content":[{"type":"content","content":{"type":"text","text":"a\n"}}],"rawOutput":{"output":"a\n","metadata":{"output":"a\n","exit":0,"truncated":false}}}}}
! timestamp=2027-01-02T13:56:40.476Z level=ERROR run=7174baf4 message="stream error" providerID=mock modelID=m1 session.id=ses_d294fd329ffeUrvwG0esKMbAjY small=false agent=clawmini mode=primary error.error="AI_APICallError: Scripted refusal"
! timestamp=2027-01-02T13:56:40.479Z level=ERROR run=7174baf4 message=process session.id=ses_d294fd329ffeUrvwG0esKMbAjY messageID=msg_2d6b02f890014OFrqe4IisoUx2 error="Scripted refusal" stack="AI_APICallError: Scripted refusal\n    at <anonymous> (/$bunfs/root/chunk-rf2sreks.js:6:14263)\n    at async <anonymous> (/$bunfs/root/chunk-rf2sreks.js:6:12773)"
< {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"ses_d294fd329ffeUrvwG0esKMbAjY","update":{"sessionUpdate":"usage_update","used":0,"size":1000000,"cost":{"amount":0.0006,"currency":"USD"}}}}
! Error handling request {
!   jsonrpc: "2.0",
!   id: 2,
!   method: "session/prompt",
!   params: {
!     sessionId: "ses_d294fd329ffeUrvwG0esKMbAjY",
!     prompt: [
!       [Object ...]
!     ],
!   },
! } {
!   code: -32603,
!   message: "Internal error: Scripted refusal",
!   data: {
!     service: "session",
!     errorName: "APIError",
!   },
! }
< {"jsonrpc":"2.0","id":2,"error":{"code":-32603,"message":"Internal error: Scripted refusal","data":{"service":"session","errorName":"APIError"}}}
