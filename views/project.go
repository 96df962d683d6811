package views

import (
	"context"
	"slices"

	"spine/configs/project"
	"spine/ipc"
	"spine/store"
	"spine/store/event"
)

// recentSessions is how far back projects are looked for.
const recentSessions = 2000

// inProject reports whether what belongs to the project with this path is shown.
func (e *Env) inProject(path string) bool { return e.Project == "" || path == e.Project }

// projectProxies returns the proxies that have a session in the project that is shown.
func (e *Env) projectProxies() []ipc.State {
	if e.Project == "" {
		return e.Proxies
	}
	return where(e.Proxies, func(p ipc.State) bool {
		return slices.ContainsFunc(p.Sessions, func(s ipc.Session) bool { return s.Project == e.Project })
	})
}

// parseFilter is store.ParseFilter within the project that is shown, unless text names others.
func (e *Env) parseFilter(text string) (store.Filter, error) {
	filter, err := store.ParseFilter(text)
	if e.Project != "" && filter.Projects == nil {
		filter.Projects = []string{e.Project}
	}
	return filter, err
}

// withProjects calls then with the paths of the known projects: those of open
// sessions, the cockpit's own, and then those of the trail, the latest first.
func (e *Env) withProjects(then func(paths []string)) {
	var paths []string
	add := func(path string) {
		if path != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	for _, proxy := range e.Proxies {
		for _, session := range proxy.Sessions {
			add(session.Project)
		}
	}
	e.Go(func(ctx context.Context) func() {
		add(project.Current().Root)
		sessions, _ := ask(ctx, e, func(ctx context.Context, trail *store.Store) ([]store.Session, error) { // the screens report a failure
			return trail.Sessions(ctx, recentSessions)
		})
		for _, session := range sessions {
			add(session.Project)
		}
		return func() { then(paths) }
	})
}

// PickProject asks which project to show. The empty path stands for all.
func (e *Env) PickProject(show func(path string)) {
	choice := func(name, detail, path string) Choice {
		c := Choice{Name: name, Detail: detail, Run: func() { show(path) }}
		if path == e.Project {
			c.Mark = "shown"
		}
		return c
	}
	picker := e.Pick("Narrow every screen to a project", choice("All projects", "", ""))
	e.withProjects(func(paths []string) {
		for _, path := range paths {
			picker.add(choice(event.ProjectName(path), Tilde(path), path))
		}
	})
}
