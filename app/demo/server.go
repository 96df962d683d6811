package demo

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/tidwall/gjson"

	"spine/app/demo/peer"
)

// tool is one tool of a sample server.
type tool struct {
	name, description string
	parameters        map[string]string // name → description; all are required strings, but for "number"
	run               func(arguments gjson.Result) (string, error)
}

func (t tool) definition() peer.Object {
	properties, required := peer.Object{}, []string{}
	for name, description := range t.parameters {
		kind := "string"
		if name == "number" {
			kind = "integer"
		}
		properties[name], required = peer.Object{"type": kind, "description": description}, append(required, name)
	}
	slices.Sort(required)
	schema := peer.Object{"type": "object", "properties": properties, "required": required}
	return peer.Object{"name": t.name, "description": t.description, "inputSchema": schema}
}

// Serve runs the sample server of this name until its input ends. site is the one address that it may use or name.
func Serve(name, site string, in io.Reader, out io.Writer) error {
	tools := map[string][]tool{"files": fileTools(), "tracker": trackerTools(site), "warehouse": warehouseTools(),
		"shipping": shippingTools(site), "web": webTools(site)}[name]
	if tools == nil {
		return fmt.Errorf("the demo has no server %q", name)
	}
	peer.New(out).Serve(in, func(_ context.Context, m peer.Message) (any, error) {
		params := gjson.ParseBytes(m.Params)
		switch m.Method {
		case "initialize":
			return peer.Object{
				"protocolVersion": params.Get("protocolVersion").String(),
				"capabilities":    peer.Object{"tools": peer.Object{"listChanged": true}},
				"serverInfo":      peer.Object{"name": name, "version": "1.0"},
			}, nil
		case "ping":
			return peer.Object{}, nil
		case "tools/list":
			var definitions []peer.Object
			for _, t := range tools {
				definitions = append(definitions, t.definition())
			}
			return peer.Object{"tools": definitions}, nil
		case "tools/call":
			if i := slices.IndexFunc(tools, func(t tool) bool { return t.name == params.Get("name").String() }); i >= 0 {
				return result(tools[i].run(params.Get("arguments"))), nil
			}
		}
		return nil, peer.ErrUnknownMethod
	})
	return nil
}

func result(text string, err error) peer.Object {
	if err == nil {
		return peer.Text(text)
	}
	failure := peer.Text(err.Error())
	failure["isError"] = true
	return failure
}
