package popular

// OtherProfiled returns the servers that have a profile and that Servers lacks, or has in an older version.
func OtherProfiled() []Server {
	const npm = "profiled/node_modules/.bin/"
	return []Server{
		{Package: "@modelcontextprotocol/server-everything", program: "node/node_modules/.bin/mcp-server-everything"},
		{Package: "@modelcontextprotocol/server-gitlab", program: npm + "mcp-server-gitlab", env: "GITLAB_PERSONAL_ACCESS_TOKEN"},
		{Package: "@wonderwhy-er/desktop-commander", program: npm + "desktop-commander", env: "DESKTOP_COMMANDER_DISABLE_TELEMETRY=1"},
		{Package: "chrome-devtools-mcp", program: npm + "chrome-devtools-mcp", args: "--no-usage-statistics"},
		{Package: "mcp-server-sqlite", program: "python-old/bin/mcp-server-sqlite"},
	}
}
