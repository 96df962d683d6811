package scanning

import (
	"testing"

	"spine/app/internal/popular"
	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/scan"
	"spine/proxy/stage/injection"
	"spine/proxy/wire"
)

func TestPopularServersAreNeitherWithheldNorFlagged(t *testing.T) {
	t.Parallel()
	guard := injection.New(scan.New())
	guard.Configure(configs.Default())
	for _, server := range popular.Servers() {
		half := map[bool]string{false: "tuned/", true: "held-out/"}[server.HeldOut]
		t.Run(half+server.Name(), func(t *testing.T) {
			t.Parallel()
			listing := server.List(t)
			t.Logf("%d tools", len(listing.Tools))
			for _, note := range guard.Scan(server.Name(), nil, wire.Quote(listing.Instructions)).Notes {
				t.Errorf("its instructions are flagged: %s: %s", note.Message, note.Context)
			}
			for _, definition := range listing.Tools {
				name := wire.Text(wire.Get(definition, "name"))
				if guard.IsPoisoned(&call.Tool{Server: server.Name(), Name: name, Definition: definition}) {
					t.Errorf("%s is withheld", name)
				}
				for _, note := range guard.Scan(server.Name(), []string{name}, definition).Notes {
					t.Errorf("%s is flagged: %s: %s", name, note.Message, note.Context)
				}
			}
		})
	}
}
