package views

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"spine/views/widget"
)

// leftOut is the option that gives a parameter no value.
const leftOut = "(left out)"

// parameter is one property of a tool's input schema.
type parameter struct {
	name     string
	required bool
	kind     string // a type of JSON Schema, or empty for any
	ofTexts  bool   // it is an array of strings
	help     string
	initial  gjson.Result
	values   []gjson.Result // all that it may have, if they are few
}

// parametersOf reads a schema's properties, the required ones first.
func parametersOf(schema []byte) (required []parameter) {
	root := gjson.ParseBytes(schema)
	var optional []parameter
	for name, property := range root.Get("properties").ForEach {
		shape := shapeOf(root, property)
		p := parameter{name: name.Str, kind: typeOf(shape), initial: property.Get("default"), values: shape.Get("enum").Array(),
			help:     cmp.Or(property.Get("description").Str, shape.Get("description").Str),
			ofTexts:  typeOf(shapeOf(root, shape.Get("items"))) == "string",
			required: slices.ContainsFunc(root.Get("required").Array(), func(r gjson.Result) bool { return r.Str == name.Str })}
		if p.kind == "boolean" {
			p.values = gjson.Parse("[true,false]").Array()
		}
		if p.required {
			required = append(required, p)
		} else {
			optional = append(optional, p)
		}
	}
	return append(required, optional...)
}

// shapeOf looks through a reference, and through a union of one type with null.
func shapeOf(root, schema gjson.Result) gjson.Result {
	const maxSteps = 8 // references may form a ring
	for range maxSteps {
		branches := slices.DeleteFunc(slices.Concat(schema.Get("anyOf").Array(), schema.Get("oneOf").Array(), schema.Get("allOf").Array()),
			func(branch gjson.Result) bool { return branch.Get("type").Str == "null" })
		pointer, refers := strings.CutPrefix(schema.Get("$ref").Str, "#/")
		switch {
		case refers:
			schema = root
			for name := range strings.SplitSeq(pointer, "/") {
				schema = schema.Get(gjson.Escape(name))
			}
		case len(branches) == 1:
			schema = branches[0]
		default:
			return schema
		}
	}
	return schema
}

func typeOf(schema gjson.Result) string {
	types := slices.DeleteFunc(schema.Get("type").Array(), func(t gjson.Result) bool { return t.Str == "null" })
	if len(types) != 1 {
		return ""
	}
	return types[0].Str
}

func (p parameter) question() widget.Question {
	q := widget.Question{Title: p.name, Help: p.help, Multiline: p.kind != "integer" && p.kind != "number",
		Example: cmp.Or(map[string]string{"string": "text", "integer": "a whole number", "number": "a number",
			"array": "a JSON array", "object": "a JSON object"}[p.kind], "JSON, or text"),
		Check: func(answer string) error {
			_, err := p.encode(answer)
			return err
		}}
	if p.ofTexts {
		q.Example = "one on each line"
	}
	if p.initial.Exists() && p.initial.Type != gjson.Null {
		q.Example += "; the default is " + p.initial.Raw
	}
	if !p.required {
		q.Title += " (optional)"
	}
	if !p.required && len(p.values) > 0 {
		q.Options = []string{leftOut}
	}
	for _, value := range p.values {
		q.Options = append(q.Options, cmp.Or(value.Str, value.Raw))
	}
	if q.Options != nil {
		q.Answer, q.Multiline = q.Options[0], false
	}
	return q
}

// encode returns an answer as JSON, or nothing to leave the parameter out.
func (p parameter) encode(answer string) (string, error) {
	if i := slices.IndexFunc(p.values, func(v gjson.Result) bool { return cmp.Or(v.Str, v.Raw) == answer }); i >= 0 {
		return p.values[i].Raw, nil
	}
	bare := strings.TrimSpace(answer)
	value, valid := gjson.Parse(bare), json.Valid([]byte(bare))
	switch {
	case answer == "" && p.required:
		return "", errors.New("it is required")
	case answer == "" || len(p.values) > 0:
		return "", nil
	case p.kind == "string", p.kind == "" && !valid:
		return jsonOf(answer), nil
	case p.ofTexts && (!valid || !value.IsArray()):
		return jsonOf(strings.Split(bare, "\n")), nil
	case p.kind == "integer" && (!valid || value.Type != gjson.Number || strings.ContainsAny(bare, ".eE")):
		return "", errors.New("it takes a whole number, such as 42")
	case p.kind == "number" && (!valid || value.Type != gjson.Number):
		return "", errors.New("it takes a number, such as 2.5")
	case p.kind == "array" && (!valid || !value.IsArray()):
		return "", errors.New("it takes a JSON array, such as [1, 2]")
	case !valid, p.kind == "object" && !value.IsObject():
		return "", errors.New(`it takes JSON, such as {"name": "value"}`)
	}
	return bare, nil
}

// argumentsOf makes the object of arguments from answers that have been checked.
func argumentsOf(parameters []parameter, answers []widget.Question) string {
	var members []string
	for i, p := range parameters {
		if value, _ := p.encode(answers[i].Answer); value != "" {
			members = append(members, jsonOf(p.name)+":"+value)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func jsonOf(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // strings always encode
	return strings.TrimSpace(text.String())
}
