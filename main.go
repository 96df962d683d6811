// Spine is a proxy between an MCP client and its servers, with a cockpit.
package main

import (
	"os"

	"spine/app/cli"
	"spine/proxy/query"
	"spine/proxy/sandbox"
)

func main() {
	sandbox.RunHelper()
	query.RunHelper()
	os.Exit(cli.Main())
}
