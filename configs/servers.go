package configs

import (
	"fmt"
	"slices"
	"strings"

	"spine/configs/project"
)

// EditFile applies one of this package's edits to the config at path, and saves it.
func EditFile(path string, edit func(data []byte) ([]byte, error)) error {
	previous, err := read(path)
	if err != nil {
		return err
	}
	if _, err := Parse(path, previous); err != nil {
		return err
	}
	data, err := edit(previous)
	if err != nil {
		return err
	}
	return Save(path, data, previous)
}

// findServer returns the config of data, and the position of a server in it.
func findServer(data []byte, name string) (*Config, int, error) {
	c, err := parseForEdit(data)
	if err != nil {
		return nil, 0, err
	}
	i := slices.IndexFunc(c.Servers, func(s Server) bool { return strings.EqualFold(s.Name, name) })
	if i < 0 {
		return nil, 0, fmt.Errorf("the config has no server %q%s", name, c.suggestServer(name))
	}
	return c, i, nil
}

// RemoveServer returns data without a server, and without what lets a client
// or a call through to it. Its denials stay, in case it comes back.
func RemoveServer(data []byte, name string) ([]byte, error) {
	c, at, err := findServer(data, name)
	if err != nil {
		return nil, err
	}
	name = c.Servers[at].Name
	for i, client := range c.Clients {
		if err == nil && slices.Contains(client.Servers, name) {
			others := slices.DeleteFunc(client.Servers, func(server string) bool { return server == name })
			data, err = SetKey(data, join(index("clients", i), "servers"), others)
		}
	}
	for i, rule := range slices.Backward(c.Security.Tools) {
		if err == nil && rule.Server == Literal(name) && rule.Action != "deny" {
			data, err = removeEntry(data, "security.tools", i)
		}
	}
	if err != nil {
		return nil, err
	}
	return removeEntry(data, "servers", at)
}

// SwitchServer returns data with a server on or off: in one project, or with an
// empty root in all.
func SwitchServer(data []byte, name, root string, on bool) ([]byte, error) {
	c, at, err := findServer(data, name)
	if err != nil {
		return nil, err
	}
	server, key := c.Servers[at], index("servers", at)
	if root == "" {
		return SetKey(data, join(key, "enabled"), on)
	}
	here := project.Find(root)
	if server.UsedIn(here) == on {
		return data, nil
	}
	excepted := writtenList(data, join(key, "except_projects"))
	if !on {
		return SetKey(data, join(key, "except_projects"), append(excepted, Escape(root)))
	}
	for i, entry := range slices.Backward(server.ExceptProjects) {
		if !namesProject([]string{entry}, here) {
			continue
		}
		if !SameFile(entry, root) {
			return nil, fmt.Errorf("%q in its except_projects covers other projects too: edit that in the config", excepted[i])
		}
		excepted = slices.Delete(excepted, i, i+1)
		data, err = SetKey(data, join(key, "except_projects"), excepted)
		if err != nil {
			return nil, err
		}
	}
	if server.Projects != nil && !namesProject(server.Projects, here) {
		return SetKey(data, join(key, "projects"), append(writtenList(data, join(key, "projects")), Escape(root)))
	}
	return data, nil
}
