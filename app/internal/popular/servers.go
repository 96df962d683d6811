// Package popular starts the popular servers from npm and PyPI that .ci/install
// provides, for tests. Each runs with made-up credentials and no network.
package popular

import (
	"slices"
	"strings"
)

// Server is a real server that lists its tools offline.
type Server struct {
	Package string // on npm or PyPI
	// HeldOut marks the half that no rule is tuned on.
	HeldOut bool

	program string // under $TEST_PEERS
	args    string
	env     string // NAME=value, or NAME alone for a made-up credential
}

// Name is the package as a name for a server, a test or a file.
func (s Server) Name() string {
	return strings.NewReplacer("@", "", "/", "-", ".", "-").Replace(s.Package)
}

// Named returns the server from this package.
func Named(name string) Server {
	all := Servers()
	return all[slices.IndexFunc(all, func(s Server) bool { return s.Package == name })]
}

// Servers returns them all.
func Servers() []Server {
	const (
		tuned, heldOut = false, true

		reference = "node/node_modules/.bin/"
		npm       = "popular/node/node_modules/.bin/"
		npmNew    = "popular/node-new/node_modules/.bin/" // on version 2 of the SDK
		pypi      = "popular/python/bin/"
		pypiOld   = "popular/python-old/bin/" // on version 1 of the SDK
	)
	return []Server{
		{"@modelcontextprotocol/server-filesystem", tuned, reference + "mcp-server-filesystem", ".", ""},
		{"@modelcontextprotocol/server-memory", tuned, reference + "mcp-server-memory", "", ""},
		{"@modelcontextprotocol/server-github", tuned, npm + "mcp-server-github", "", "GITHUB_PERSONAL_ACCESS_TOKEN"},
		{"@modelcontextprotocol/server-slack", tuned, npm + "mcp-server-slack", "", "SLACK_BOT_TOKEN SLACK_TEAM_ID=T1"},
		{"@modelcontextprotocol/server-google-maps", tuned, npm + "mcp-server-google-maps", "", "GOOGLE_MAPS_API_KEY"},
		{"@modelcontextprotocol/server-sequential-thinking", tuned, npm + "mcp-server-sequential-thinking", "", ""},
		{"@playwright/mcp", tuned, npm + "playwright-mcp", "", ""},
		{"@notionhq/notion-mcp-server", tuned, npm + "notion-mcp-server", "", "NOTION_TOKEN"},
		{"@hubspot/mcp-server", tuned, npm + "mcp-hubspot", "", "PRIVATE_APP_ACCESS_TOKEN"},
		{"@supabase/mcp-server-supabase", tuned, npmNew + "mcp-server-supabase", "--features=account,database,debugging,development,functions,branching,storage", "SUPABASE_ACCESS_TOKEN"},
		{"@upstash/context7-mcp", tuned, npm + "context7-mcp", "", ""},
		{"@circleci/mcp-server-circleci", tuned, npm + "mcp-server-circleci", "", "CIRCLECI_TOKEN"},
		{"@pinecone-database/mcp", tuned, npm + "pinecone-mcp", "", "PINECONE_API_KEY"},
		{"@mobilenext/mobile-mcp", tuned, npm + "mcp-server-mobile", "", "MOBILEMCP_DISABLE_TELEMETRY=1"},
		{"@postman/postman-mcp-server", tuned, npm + "postman-mcp-server", "--full", "POSTMAN_API_KEY"},
		{"firecrawl-mcp", tuned, npm + "firecrawl-mcp", "", "FIRECRAWL_API_KEY"},
		{"exa-mcp-server", tuned, npm + "exa-mcp-server", "", "EXA_API_KEY"},
		{"mcp-server-kubernetes", tuned, npm + "mcp-server-kubernetes", "", ""},
		{"next-devtools-mcp", tuned, npm + "next-devtools-mcp", "", "NEXT_TELEMETRY_DISABLED=1"},
		{"mcp-server-fetch", tuned, pypi + "mcp-server-fetch", "", ""},
		{"mcp-server-time", tuned, pypi + "mcp-server-time", "--local-timezone=UTC", ""},
		{"duckduckgo-mcp-server", tuned, pypi + "duckduckgo-mcp-server", "", ""},
		{"mcp-obsidian", tuned, pypiOld + "mcp-obsidian", "", "OBSIDIAN_API_KEY"},

		{"@modelcontextprotocol/server-postgres", heldOut, npm + "mcp-server-postgres", "postgresql://db.invalid/app", ""},
		{"@antv/mcp-server-chart", heldOut, npm + "mcp-server-chart", "", ""},
		{"@brave/brave-search-mcp-server", heldOut, npm + "brave-search-mcp-server", "", "BRAVE_API_KEY"},
		{"@browsermcp/mcp", heldOut, npm + "mcp-server-browsermcp", "", ""},
		{"@cyanheads/git-mcp-server", heldOut, npm + "git-mcp-server", "", "MCP_TRANSPORT_TYPE=stdio"},
		{"@eslint/mcp", heldOut, npm + "mcp", "", ""},
		{"@netlify/mcp", heldOut, npm + "netlify-mcp", "", "NETLIFY_PERSONAL_ACCESS_TOKEN"},
		{"@perplexity-ai/mcp-server", heldOut, npm + "perplexity-mcp", "", "PERPLEXITY_API_KEY"},
		{"@sentry/mcp-server", heldOut, npm + "sentry-mcp", "", "SENTRY_ACCESS_TOKEN"},
		{"@zereight/mcp-gitlab", heldOut, npm + "mcp-gitlab", "", "GITLAB_PERSONAL_ACCESS_TOKEN"},
		{"airtable-mcp-server", heldOut, npm + "airtable-mcp-server", "", "AIRTABLE_API_KEY"},
		{"chrome-devtools-mcp", heldOut, npm + "chrome-devtools-mcp", "--no-usage-statistics", ""},
		{"figma-developer-mcp", heldOut, npm + "figma-developer-mcp", "--stdio", "FIGMA_API_KEY"},
		{"mcp-searxng", heldOut, npm + "mcp-searxng", "", "SEARXNG_URL=http://search.invalid"},
		{"mongodb-mcp-server", heldOut, npmNew + "mongodb-mcp-server", "", "MDB_MCP_TELEMETRY=disabled"},
		{"resend-mcp", heldOut, npm + "resend-mcp", "", "RESEND_API_KEY"},
		{"tavily-mcp", heldOut, npm + "tavily-mcp", "", "TAVILY_API_KEY"},
		{"mcp-server-git", heldOut, pypi + "mcp-server-git", "", ""},
		{"awslabs.aws-documentation-mcp-server", heldOut, pypi + "awslabs.aws-documentation-mcp-server", "", ""},
		{"excel-mcp-server", heldOut, pypi + "excel-mcp-server", "stdio", ""},
		{"mcp-atlassian", heldOut, pypiOld + "mcp-atlassian", "", "JIRA_URL=https://jira.invalid JIRA_PERSONAL_TOKEN CONFLUENCE_URL=https://wiki.invalid CONFLUENCE_PERSONAL_TOKEN"},
		{"wikipedia-mcp", heldOut, pypiOld + "wikipedia-mcp", "", ""},
	}
}
