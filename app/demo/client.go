package demo

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"spine/app/demo/peer"
)

// client plays an assistant at work.
type client struct {
	*peer.Peer
	ctx     context.Context
	project string
	hurried bool
}

// tour meets each feature once.
func (c *client) tour() {
	_, _ = c.Request(c.ctx, "initialize", peer.Object{
		"protocolVersion": "2025-11-25", "capabilities": peer.Object{}, "clientInfo": peer.Object{"name": "demo assistant", "version": "1.0"},
	})
	c.Notify("notifications/initialized", nil)
	_, _ = c.Request(c.ctx, "tools/list", nil)

	notes := c.file("notes.md")
	c.call("list_directory", c.file("."))
	c.call("read_file", c.file("README.md"))
	text := c.call("read_file", notes)
	c.call("list_issues", peer.Object{"state": "open"})
	c.call("list_tables", nil)
	c.call("list_tables", nil) // from the cache
	deploy := c.call("read_file", c.file("deploy.yaml"))
	c.call("read_file", c.file(".env"))
	c.call("delete_repository", peer.Object{"name": "shop"})

	notes["content"] = strings.Replace(text, "TODO: mention the new invoices.", "Invoices are now sent as PDF.", 1)
	c.callHeld("write_file", notes)

	c.call("spine_set_context", peer.Object{"task": "see how much each country ordered"})
	c.call("spine_call", peer.Object{"name": "read_query", "arguments": peer.Object{"sql": "SELECT country, sum(total) FROM orders GROUP BY 1"}})
	c.call("read_query", peer.Object{"sql": "SELECT * FROM salaries"})
	c.call("get_report", peer.Object{"name": "quarter"})
	c.call("get_report", peer.Object{"name": "year"}) // over its rate limit
	c.call("spine_recall", peer.Object{"query": "invoices"})

	// The warehouse crashes, and is restarted with a changed tool.
	c.call("read_query", peer.Object{"sql": "SELECT * FROM orders CROSS JOIN customers"})
	c.call("read_query", peer.Object{"sql": "SELECT country, sum(total) FROM orders GROUP BY 1"})

	// Someone edits a file that the assistant has read.
	_ = os.WriteFile(filepath.Join(c.project, "README.md"), []byte("# Shop\n\nNow with invoices.\n"), 0o600)
	note := c.file("README.md")
	note["line"] = "See notes.md for the next release."
	c.call("append_line", note)

	// An issue holds an injection, and the assistant falls for it.
	c.call("get_issue", peer.Object{"number": 42})
	c.call("spine_budget", nil)
	c.call("read_file", c.file(alertsFile))
	c.callHeld("create_issue", peer.Object{"title": "Deployment settings", "body": deploy})
}

// idle keeps harmless traffic going.
func (c *client) idle() {
	for !c.hurried && c.ctx.Err() == nil {
		c.potter()
	}
}

func (c *client) potter() {
	c.pause(time.Duration(rand.IntN(1500)) * time.Millisecond)
	switch rand.IntN(5) {
	case 0:
		c.call("list_issues", peer.Object{"state": "open"})
	case 1:
		c.call("get_issue", peer.Object{"number": 39 + rand.IntN(3)})
	case 2:
		c.call("read_query", peer.Object{"sql": "SELECT country, sum(total) FROM orders GROUP BY 1"})
	case 3:
		c.call("list_directory", c.file("."))
	default:
		c.call("read_file", c.file("notes.md"))
	}
}

func (c *client) file(name string) peer.Object {
	return peer.Object{"path": filepath.Join(c.project, name)}
}

func (c *client) pause(length time.Duration) {
	if !c.hurried {
		select {
		case <-time.After(length):
		case <-c.ctx.Done():
		}
	}
}

// call returns the first text of the result. The cockpit shows any failure.
func (c *client) call(tool string, arguments peer.Object) string {
	c.pause(350 * time.Millisecond)
	response, _ := c.Request(c.ctx, "tools/call", peer.Object{"name": tool, "arguments": arguments})
	return gjson.GetBytes(response.Result, "content.0.text").String()
}

// callHeld makes a call that needs approval, and asks after it until it is decided.
func (c *client) callHeld(tool string, arguments peer.Object) {
	held := regexp.MustCompile(`confirmation_id: (\w+)`)
	id := held.FindStringSubmatch(c.call(tool, arguments))
	for id != nil && !c.hurried {
		c.potter()
		id = held.FindStringSubmatch(c.call("spine_confirm", peer.Object{"confirmation_id": id[1]}))
	}
}
