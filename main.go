// Spine is a proxy between an MCP client and its servers, with a cockpit.
package main

import (
	"os"

	"spine/app/cli"
)

func main() { os.Exit(cli.Main()) }
