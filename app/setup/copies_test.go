package setup

import (
	"testing"

	"spine/configs"
)

func TestAnUpdateMayChangeTheTransport(t *testing.T) {
	newMachine(t)
	d := &draft{path: configs.UserFile(), text: []byte("[[servers]]\nname = 'a'\ncommand = 'npx'\nenv = { A = 'b' }\nsandbox = {}\n")}
	remote, local := configs.DefaultServer(), configs.DefaultServer()
	remote.Name, remote.Transport, remote.URL = "a", configs.TransportHTTP, "https://a.example/mcp"
	local.Name, local.Command, local.Args, local.Cwd = "a", "node", []string{"server.js"}, t.TempDir()
	for _, want := range []configs.Server{remote, local} {
		d.update(want)
		cfg, err := d.config()
		if err != nil {
			t.Fatal(err)
		}
		if !sameLaunch(cfg.Servers[0], want) || cfg.Servers[0].Sandboxed() {
			t.Errorf("it became:\n%s", d.text)
		}
	}
}
