package setup

import (
	"cmp"
	"slices"
	"strings"

	"spine/configs"
)

// askTokens prices each choice on the person's own tools.
func (r *run) askTokens(cfg configs.Config) (err error) {
	level, senders := cfg.Minifier.Level, r.clientsThatSendAll()
	cost := func(level, maxTools int) int {
		cfg.Minifier.Level, cfg.Routing.MaxTools = level, maxTools
		tokens, problem := r.Proxy.ListCost(&cfg)
		err = cmp.Or(err, problem)
		return tokens
	}
	general := cfg.Routing.MaxTools
	maxTools, titles := general, []string(nil)
	for _, client := range senders {
		titles = append(titles, client.Title)
		maxTools = cmp.Or(maxTools, r.settingsOf(client.ID).Routing.MaxTools)
	}
	costs := [4]int{cost(0, 0), cost(1, 0), cost(2, 0), cost(3, 0)}
	if err != nil {
		return err
	}
	deferring := len(senders) < len(r.installed)
	picked, listed := r.UI.Minifier(level, costs, titles, deferring), cmp.Or(maxTools, configs.RoutedTools)
	setIfChanged(r, "minifier.level", level, picked)
	if deferring && senders == nil {
		return nil
	}
	if !r.UI.Routing(maxTools > 0, titles, listed, costs[picked], cost(picked, listed)) {
		listed = 0
	}
	if !deferring && maxTools == general {
		setIfChanged(r, "routing.max_tools", general, listed)
		return err
	}
	for _, client := range senders {
		if r.settingsOf(client.ID).Routing.MaxTools != listed {
			r.answers = append(r.answers, func(d *draft) { d.setFor(client.ID, "max_tools", listed) })
		}
	}
	return err
}

// clientsThatSendAll returns those that routing helps: they send every definition
// in each turn, or would drop some.
func (r *run) clientsThatSendAll() (senders []Client) {
	for _, in := range r.installed {
		if !in.LocalContext().Defers || in.MaxTools > 0 && len(r.tools) > in.MaxTools {
			senders = append(senders, in.Client)
		}
	}
	return senders
}

// settingsOf returns the config as it held for a client before any answer.
func (r *run) settingsOf(client string) *configs.Config {
	cfg, _ := r.base.config() // start has loaded it
	return cfg.For(scope(client, ""))
}

// pageResults has results paged below the size at which a client would cut them,
// unless the person has chosen a size.
func (r *run) pageResults(cfg *configs.Config) {
	if !r.Connect || configs.HasKey(r.base.text, "memory.max_result_tokens") {
		return
	}
	for _, in := range r.installed {
		chosen := slices.ContainsFunc(cfg.Clients, func(c configs.Client) bool { return strings.EqualFold(c.Name, in.ID) && c.MaxResultTokens != nil })
		if limit := in.LocalContext().ResultTokens(); limit > 0 && !chosen {
			r.base.setFor(in.ID, "max_result_tokens", limit)
		}
	}
}
