package mend

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"spine/proxy/wire"
)

// Tool mends a tool. An output schema that clients cannot use is left out, since
// calls work without one; loss then says why.
func Tool(item []byte) (mended []byte, loss, err error) {
	if !hasText(item, "name") {
		return nil, nil, errNoName
	}
	input, err := objectSchema(inputSchemaOf(item))
	if err != nil {
		return nil, nil, fmt.Errorf("its input schema %w", err)
	}
	if wire.Get(item, "inputSchema") == nil {
		item = wire.Set(item, "inputSchema", input)
	}
	mended = members(item, func(key string, value []byte) []byte {
		switch key {
		case "inputSchema":
			return input
		case "outputSchema":
			value, loss = outputSchema(value)
			return value
		case "annotations":
			return members(value, toolAnnotation)
		case "execution":
			return members(value, execution)
		}
		return common(key, value)
	})
	return mended, loss, nil
}

// inputSchemaOf also looks under the names that the model APIs use.
func inputSchemaOf(item []byte) []byte {
	for _, key := range []string{"inputSchema", "input_schema", "parameters"} {
		if schema := wire.Get(item, key); !wire.IsAbsent(schema) {
			return schema
		}
	}
	return []byte("{}")
}

func toolAnnotation(key string, value []byte) []byte {
	switch key {
	case "title":
		return text(value)
	case "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint":
		return boolean(value)
	}
	return value
}

func execution(key string, value []byte) []byte {
	if key == "taskSupport" {
		return oneOf(value, "forbidden", "optional", "required")
	}
	return value
}

func outputSchema(schema []byte) (mended []byte, loss error) {
	switch {
	case wire.IsAbsent(schema):
		return nil, nil
	case !wire.IsObject(schema):
		loss = errors.New("is not a JSON object")
	case wire.TextIs(wire.Get(schema, "type"), "object"): // any other is listed in the modern revision alone
		schema, loss = objectSchema(schema)
	}
	if loss == nil {
		loss = compiles(schema)
	}
	if loss != nil {
		return nil, fmt.Errorf("its output schema %w", loss)
	}
	return schema, nil
}

// objectSchema mends the top of a schema whose values are always objects.
func objectSchema(schema []byte) (_ []byte, err error) {
	if encoded := []byte(wire.Text(schema)); wire.IsString(schema) && wire.Check(encoded) == nil {
		schema = wire.Marshal(wire.Raw(encoded))
	}
	if isEmpty(schema) || wire.IsTrue(schema) {
		schema = []byte("{}")
	}
	if !wire.IsObject(schema) {
		return nil, errors.New("is not a JSON object")
	}
	kind := wire.Get(schema, "type")
	if !wire.TextIs(kind, "object") {
		objects := elements(list(kind), func(name []byte) []byte { return oneOf(name, "object") })
		if !wire.IsAbsent(kind) && isEmpty(objects) {
			return nil, fmt.Errorf("has the type %.40s, and arguments are always an object", kind)
		}
		schema = wire.Set(schema, "type", []byte(`"object"`))
	}
	schema = members(schema, func(key string, value []byte) []byte {
		switch key {
		case "$schema":
			return keepIf(wire.IsString(value), value)
		case "required":
			return elements(list(value), func(name []byte) []byte { return keepIf(wire.IsString(name), name) })
		case "properties":
			value, err = properties(value)
		}
		return value
	})
	return schema, err
}

func properties(all []byte) (_ []byte, err error) {
	switch {
	case wire.IsAbsent(all):
		return nil, nil
	case wire.IsArray(all) && isEmpty(all):
		return []byte("{}"), nil
	case !wire.IsObject(all):
		return nil, errors.New("has properties that are not a JSON object")
	}
	all = members(all, func(name string, schema []byte) []byte {
		switch {
		case wire.IsObject(schema):
		case wire.IsTrue(schema), wire.IsAbsent(schema), isEmpty(schema):
			return []byte("{}")
		case string(schema) == "false":
			return []byte(`{"not":{}}`)
		case isTypeName(schema):
			return wire.Set(nil, "type", schema)
		default:
			err = fmt.Errorf("describes the property %.60q by something that is no schema", name)
		}
		return schema
	})
	return all, err
}

// CheckHeaders says what is wrong with a tool's x-mcp-header annotations, for
// which a client over HTTP would drop the tool.
func CheckHeaders(tool []byte) error {
	if !bytes.Contains(tool, []byte("x-mcp-header")) {
		return nil
	}
	return mcp.ValidateParamHeaderAnnotations(&mcp.Tool{RawInputSchema: wire.Get(tool, "inputSchema")})
}

// WithoutHeaders returns a tool with no x-mcp-header annotations.
func WithoutHeaders(tool []byte) []byte {
	return wire.Set(tool, "inputSchema", withoutHeaders(wire.Get(tool, "inputSchema"), maxDepth))
}

func withoutHeaders(schema []byte, depth int) []byte {
	schema = wire.Delete(schema, "x-mcp-header")
	if inner := wire.Get(schema, "properties"); wire.IsObject(inner) && depth > 0 {
		return wire.Set(schema, "properties", members(inner, func(_ string, property []byte) []byte { return withoutHeaders(property, depth-1) }))
	}
	return schema
}
