> {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": {"name": "clawmini", "version": "0.1.0"}}}
< {"jsonrpc":"2.0","id":0,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"mcpCapabilities":{"http":true,"sse":true},"promptCapabilities":{"embeddedContext":true,"image":true},"sessionCapabilities":{"close":{},"fork":{},"list":{},"resume":{}}},"authMethods":[{"description":"Run `opencode auth login` in the terminal","name":"Login with opencode","id":"opencode-login"}],"agentInfo":{"name":"OpenCode","version":"1.19.5"}}}
> {"jsonrpc": "2.0", "id": 1, "method": "session/resume", "params": {"cwd": "/ROOT/workspace", "mcpServers": [{"command": "/ROOT/workspace/.clawmini/run/bin/clawmini-lite", "args": ["mcp"], "env": [{"name": "CLAW_LITE_FILES", "value": "/ROOT/workspace"}, {"name": "CLAW_API_URL", "value": "http://API"}, {"name": "CLAW_API_TOKEN", "value": "dummy-token"}], "name": "clawmini"}], "sessionId": "ses_0123456789abcdefghijklmnop"}}
! Error handling request {
!   jsonrpc: "2.0",
!   id: 1,
!   method: "session/resume",
!   params: {
!     cwd: "/ROOT/workspace",
!     mcpServers: [
!       [Object ...]
!     ],
!     sessionId: "ses_0123456789abcdefghijklmnop",
!   },
! } {
!   code: -32603,
!   message: "Internal error: OpenCode service failure",
!   data: {
!     service: "session",
!   },
! }
< {"jsonrpc":"2.0","id":1,"error":{"code":-32603,"message":"Internal error: OpenCode service failure","data":{"service":"session"}}}
