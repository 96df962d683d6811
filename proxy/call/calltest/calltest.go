// Package calltest makes the configs and calls that the tests of stages need.
package calltest

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"testing"

	"spine/configs"
	"spine/proxy/access"
	"spine/proxy/call"
	"spine/proxy/wire"
	"spine/store/event"
)

// Config parses text as the spine.toml in dir.
func Config(t testing.TB, dir, text string) *configs.Config {
	t.Helper()
	config, err := configs.Parse(filepath.Join(dir, configs.FileName), []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// Session starts a session that ends with ctx.
func Session(ctx context.Context) *call.Session {
	return &call.Session{ID: rand.Text(), Client: "tester", Context: ctx}
}

// Tool makes a tool of the server "s", classed by its name. Its input schema
// has these properties, given as the inside of a JSON object.
func Tool(name, properties string) *call.Tool {
	t := &call.Tool{Server: "s", Name: name, Listed: name, Names: []string{name, "s__" + name}}
	t.Definition = []byte(`{"name":"` + name + `","inputSchema":{"type":"object","properties":{` + properties + `}}}`)
	access.Classify(t, nil)
	return t
}

// Call makes a call of a tool. Arguments that are no string are encoded.
func Call(session *call.Session, t *call.Tool, args any) *call.Call {
	raw := wire.Marshal(args)
	if text, ok := args.(string); ok {
		raw = []byte(text)
	}
	params := wire.Set(wire.Marshal(wire.Object{"name": t.Listed}), "arguments", raw)
	return &call.Call{ID: rand.Text(), Kind: call.KindTool, Session: session, Tool: t, Args: raw, Params: params}
}

// Read fills in c.Access as the chain does under the default config, and returns c.
func Read(c *call.Call) *call.Call {
	stage := access.New(func(string) []string { return nil })
	stage.Configure(configs.Default())
	stage.Check(c)
	return c
}

// Uses returns the Access of a call that opens these files.
func Uses(paths ...string) (a call.Access) {
	for _, path := range paths {
		a.Files = append(a.Files, call.File{Path: path, Op: call.OpUse})
	}
	return a
}

var success = &call.Result{Body: []byte(`{"content":[]}`), Outcome: event.OutcomeOK}

// Succeed is a server that answers every call.
func Succeed(context.Context, *call.Call) *call.Result { return success.Clone() }

// Text returns the first text of a result, or the message of its error.
func Text(r *call.Result) string {
	for block := range wire.Elements(wire.Get(r.Body, "content")) {
		return wire.Text(wire.Get(block, "text"))
	}
	return wire.Text(wire.Get(r.Error, "message"))
}
