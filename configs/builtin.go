package configs

import (
	_ "embed" // for the profile
	"sync"
)

// BuiltinServer is the server under which a client's own tools appear.
const BuiltinServer = "builtin"

//go:embed builtin.toml
var builtinTools []byte

// BuiltinProfile returns what is known of the clients' own tools.
var BuiltinProfile = sync.OnceValue(func() *Profile {
	p := &Profile{Name: BuiltinServer}
	if err := p.parse("builtin.toml", builtinTools); err != nil {
		panic(err) // a test reads it
	}
	return p
})
