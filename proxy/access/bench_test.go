package access_test

import (
	"strings"
	"testing"

	"spine/configs"
	"spine/proxy/access"
	"spine/proxy/call"
	"spine/proxy/call/calltest"
	"spine/proxy/wire"
)

func BenchmarkArgumentsOf16KiB(b *testing.B) {
	text := strings.Repeat("func a() { // see \"https://a.example/x\"\n", 400)
	for _, signature := range []string{"write_file content", "create_note text", "echo message", "store data"} {
		b.Run(signature, func(b *testing.B) {
			c := calltest.Call(new(call.Session), declared(signature), wire.Object{strings.Fields(signature)[1]: text})
			stage := access.New(func(string) []string { return nil })
			stage.Configure(configs.Default())
			for b.Loop() {
				stage.Check(c)
			}
		})
	}
}
