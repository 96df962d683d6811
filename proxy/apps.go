package proxy

import (
	"context"
	"slices"

	"spine/proxy/call"
)

// buildAppChains makes the chains for what an App gets and the model does not.
// That costs no tokens, and must not come back through recall or the router.
func (p *Proxy) buildAppChains() {
	without := func(names ...string) call.Handler {
		stages := slices.DeleteFunc(slices.Clone(p.stages), func(stage call.Stage) bool { return slices.Contains(names, stage.Name()) })
		return call.Chain(p.forward, stages...)
	}
	p.appChain = without("savings", "budget", "router", "memory")
	// A page is a program, which a mask or a cut would break.
	page := without("savings", "budget", "router", "memory", "injection", "secrets")
	p.pageChain = func(ctx context.Context, c *call.Call) *call.Result {
		result := page(ctx, c)
		if result.Error != nil {
			result.Error = p.scrub(result.Error)
		}
		return result
	}
}
