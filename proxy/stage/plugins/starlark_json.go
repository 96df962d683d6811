package plugins

import (
	"fmt"
	"math"
	"math/big"
	"strconv"

	"go.starlark.net/starlark"

	"spine/proxy/wire"
)

// decode converts JSON that wire has accepted. Integers of any size stay exact.
func decode(value []byte) starlark.Value {
	switch {
	case wire.IsString(value):
		return starlark.String(wire.Text(value))
	case wire.IsObject(value):
		dict := new(starlark.Dict)
		for key, member := range wire.Members(value) {
			_ = dict.SetKey(starlark.String(key), decode(member)) // a new dict takes any string
		}
		return dict
	case wire.IsArray(value):
		var elements []starlark.Value
		for element := range wire.Elements(value) {
			elements = append(elements, decode(element))
		}
		return starlark.NewList(elements)
	case wire.IsAbsent(value):
		return starlark.None
	case value[0] == 't' || value[0] == 'f':
		return starlark.Bool(wire.IsTrue(value))
	case isFloat(value):
		number, _ := strconv.ParseFloat(string(value), 64)
		return starlark.Float(number)
	}
	integer, _ := new(big.Int).SetString(string(value), 10)
	return starlark.MakeBigInt(integer)
}

// encode converts to JSON of at most limit bytes. Unlike the standard json
// module, it keeps the order of keys.
func encode(value starlark.Value, limit int) ([]byte, error) {
	e := encoder{limit: limit}
	err := e.value(value, 0)
	return e.out, err
}

type encoder struct {
	out   []byte
	limit int
}

func (e *encoder) value(value starlark.Value, depth int) error {
	if depth > wire.MaxDepth {
		return fmt.Errorf("it nests deeper than %d levels, or contains itself", wire.MaxDepth)
	}
	switch value := value.(type) {
	case starlark.NoneType:
		e.out = append(e.out, "null"...)
	case starlark.Bool:
		e.out = strconv.AppendBool(e.out, bool(value))
	case starlark.Int:
		e.out = append(e.out, value.String()...)
	case starlark.Float:
		if math.IsInf(float64(value), 0) || math.IsNaN(float64(value)) {
			return fmt.Errorf("JSON cannot hold %v", value)
		}
		e.out = append(e.out, value.String()...)
	case starlark.String:
		e.out = wire.AppendQuote(e.out, string(value))
	case *starlark.Dict:
		if err := e.object(value, depth); err != nil {
			return err
		}
	case starlark.Iterable:
		if err := e.array(value, depth); err != nil {
			return err
		}
	default:
		return fmt.Errorf("JSON cannot hold a %s", value.Type())
	}
	if len(e.out) > e.limit {
		return fmt.Errorf("it is larger than max_message_size (%d bytes)", e.limit)
	}
	return nil
}

func (e *encoder) object(dict *starlark.Dict, depth int) error {
	e.out = append(e.out, '{')
	for key, member := range dict.Entries() {
		name, ok := key.(starlark.String)
		if !ok {
			return fmt.Errorf("a key is of type %s, not a string", key.Type())
		}
		e.out = append(wire.AppendQuote(e.out, string(name)), ':')
		if err := e.value(member, depth+1); err != nil {
			return err
		}
		e.out = append(e.out, ',')
	}
	e.close('}')
	return nil
}

func (e *encoder) array(list starlark.Iterable, depth int) error {
	e.out = append(e.out, '[')
	for element := range starlark.Elements(list) {
		if err := e.value(element, depth+1); err != nil {
			return err
		}
		e.out = append(e.out, ',')
	}
	e.close(']')
	return nil
}

// close ends a container, in place of its last comma.
func (e *encoder) close(bracket byte) {
	if last := len(e.out) - 1; e.out[last] == ',' {
		e.out = e.out[:last]
	}
	e.out = append(e.out, bracket)
}
