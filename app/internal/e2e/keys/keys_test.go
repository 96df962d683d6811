// Package keys shows the effect of the config keys and flags that no feature's
// own folder does, and checks that no key is left without such a test.
package keys

import (
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
)

// effect is one probe, which gives a sign only with a setting, or only without it.
type effect struct {
	key     string
	base    string // the config's end; it follows the keys of the server "one"
	setting string // one more line, in the last table of base
	probe   func(*trial) string
	appears string
	goes    string
}

// trial is a home whose config the probe may still extend.
type trial struct {
	*harness.Home
	t      *testing.T
	config string
}

// serve starts spine on the mock server, with these tools or its built-in ones.
func (x *trial) serve(script mock.Script) *harness.Client {
	return x.Config(x.Mock("one", script), x.config).Serve()
}

func TestEachKeyHasItsEffect(t *testing.T) {
	t.Parallel()
	for _, e := range effects() {
		t.Run(e.key, func(t *testing.T) {
			t.Parallel()
			observe := func(config string) string { return e.probe(&trial{harness.NewHome(t), t, config}) }
			without, with := observe(e.base), observe(e.base+"\n"+e.setting)
			sign, there, absent := e.appears, with, without
			if sign == "" {
				sign, there, absent = e.goes, without, with
			}
			if !strings.Contains(there, sign) || strings.Contains(absent, sign) {
				t.Errorf("the sign is %q; without the setting:\n%s\nwith it:\n%s", sign, without, with)
			}
		})
	}
}
