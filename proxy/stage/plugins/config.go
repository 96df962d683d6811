package plugins

import (
	"reflect"

	"spine/configs"
	"spine/proxy/wire"
)

// configJSON is the argument of on_startup: every key of spine.toml, with
// defaults filled in and variables unexpanded.
func configJSON(config *configs.Config) []byte { return wire.Marshal(byKeys(reflect.ValueOf(*config))) }

// byKeys converts to the names that the file uses, with no list or table left null.
func byKeys(value reflect.Value) any {
	switch value.Kind() {
	case reflect.Struct:
		table := wire.Object{}
		for field, member := range value.Fields() {
			if key := field.Tag.Get("toml"); key != "" && key != "-" {
				table[key] = byKeys(member)
			}
		}
		return table
	case reflect.Slice:
		list := make([]any, value.Len())
		for i := range list {
			list[i] = byKeys(value.Index(i))
		}
		return list
	case reflect.Map:
		if value.IsNil() {
			return wire.Object{}
		}
	}
	return value.Interface()
}
