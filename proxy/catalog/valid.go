package catalog

import (
	"fmt"

	"spine/proxy/catalog/mend"
	"spine/proxy/wire"
)

// maxFaults is how many are reported of one server.
const maxFaults = 20

// report notes what of a server cannot be offered as it was sent.
func (t *Table) report(server, format string, args ...any) {
	if len(t.Faults[server]) < maxFaults {
		t.Faults[server] = append(t.Faults[server], fmt.Sprintf(format, args...))
	}
}

// eachNamed yields the items of a list of some kind, and reports those that no
// name can reach.
func (t *Table) eachNamed(server, kind string, list []byte, each func(owner, []byte)) {
	first, place := map[string][]byte{}, 0
	for item := range wire.Elements(list) {
		place++
		literal := wire.Get(item, "name")
		switch name := wire.Text(literal); {
		case name == "" || !wire.IsString(literal):
			t.report(server, "%s %d of its list is left out: it has no name", kind, place)
		case first[name] == nil:
			first[name] = item
			each(owner{server, name}, item)
		case string(first[name]) != string(item):
			t.report(server, "its second %s named %.64q is left out", kind, name)
		}
	}
}

// validate mends e's definition, or hides e if clients would reject it. With
// mirrorsHeaders its x-mcp-header annotations are needed to call it.
func (t *Table) validate(e *Entry, mirrorsHeaders bool, when string) {
	definition, loss, err := mend.Tool(e.Definition)
	if headerErr := mend.CheckHeaders(definition); headerErr != nil && mirrorsHeaders {
		err = headerErr
	} else if headerErr != nil {
		definition = mend.WithoutHeaders(definition)
	}
	if err != nil {
		e.Hide(fmt.Sprintf("the definition of %s is not valid%s: %v.", e.Name, when, err))
		t.report(e.Server, "the tool %.64q is left out%s: %v", e.Name, when, err)
		return
	}
	if loss != nil {
		t.report(e.Server, "the tool %.64q is listed without an output schema%s: %v", e.Name, when, loss)
	}
	e.Redefine(definition)
	e.valid = definition
}

// revalidate checks the definitions that filters have changed. It also keeps two
// output schemas from sharing an $id, by which clients would take one for the other.
func (t *Table) revalidate() {
	schemas := map[string]string{}
	for _, e := range t.Entries {
		if e.Hidden == "" && string(e.Definition) != string(e.valid) {
			t.validate(e, false, " after a plugin changed it")
		}
		schema := wire.Get(e.Definition, "outputSchema")
		switch id := wire.Text(wire.Get(schema, "$id")); {
		case id == "":
		case schemas[id] == "":
			schemas[id] = string(schema)
		case schemas[id] != string(schema):
			e.Redefine(wire.Set(e.Definition, "outputSchema", wire.Delete(schema, "$id")))
			t.validate(e, false, " since another has its $id")
		}
	}
}
