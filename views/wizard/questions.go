package wizard

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"spine/configs"
	"spine/views/widget"
)

func listed(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }

// Clients asks which clients to connect.
func (w *Wizard) Clients(choices []Choice) {
	w.answered("Clients", listed(w.tick("Which clients should go through spine?",
		"Each keeps the servers that it has, project by project.", choices)))
}

// Servers asks which servers to put behind spine.
func (w *Wizard) Servers(choices []Choice) {
	w.answered("Servers", listed(w.tick("Which servers should spine run?",
		"One of yours that you untick stays in its client, unguarded.", choices)))
}

// ProjectServers asks about the servers of files that came with a project.
func (w *Wizard) ProjectServers(choices []Choice) {
	w.answered("Of projects", listed(w.tick("Should spine also run these servers of your projects?",
		"The lines above say what each runs, and why setup asks.", choices)))
}

// Share asks which servers the other clients should get too.
func (w *Wizard) Share(choices []Choice) {
	w.answered("Shared", listed(w.tick("Should the other clients get some of these too?",
		"Each that you tick goes to all the clients that you are connecting.", choices)))
}

const sandboxHelp = "There it has only the folders in its arguments, and you are asked about hosts."

// Sandboxes asks about the servers whose needs spine does not know.
func (w *Wizard) Sandboxes(choices []Choice) {
	w.answered("Sandboxed", listed(w.tick("Should these run in a sandbox too?", sandboxHelp, choices)))
}

// Sandbox is Sandboxes for one server.
func (w *Wizard) Sandbox(server string) bool {
	return w.confirm(fmt.Sprintf("Run %s in a sandbox?", widget.Safe(server)), sandboxHelp, false)
}

// Keep asks whether to add a server that did not start.
func (w *Wizard) Keep(server string) bool {
	return w.confirm(fmt.Sprintf("Add %s all the same?", widget.Safe(server)),
		"It did not start. If you say no, it stays as it is now.", false)
}

// ProjectFolder stands for the project of each session, among folders.
const ProjectFolder = "${PROJECT}"

// Folders asks for folders that exist, and returns them absolute.
func (w *Wizard) Folders(title string, offered []string) (folders []string) {
	split := func(line string) error {
		folders = nil
		parts := strings.Split(line, ",")
		if line == strings.Join(offered, ", ") {
			parts = offered // whose names may hold commas
		}
		for _, part := range parts {
			path := strings.Trim(part, ` "'`)
			if path == "" {
				return errors.New("name a folder")
			}
			if strings.HasPrefix(path, ProjectFolder) {
				folders = append(folders, path)
				continue
			}
			here, _ := filepath.Abs(".")
			path = configs.Resolve(here, path)
			if info, err := os.Stat(path); err != nil || !info.IsDir() {
				return fmt.Errorf("%s is not a folder", widget.Safe(path))
			}
			folders = append(folders, path)
		}
		return nil
	}
	_ = split(w.input(title, "Separate several with commas. "+ProjectFolder+" is each session's project.", strings.Join(offered, ", "), split))
	return folders
}

// Roots asks which folders tools may reach. Nil means any. hooked names the clients whose
// own tools the limit would cover too, which ordinary work takes outside any such list.
func (w *Wizard) Roots(offered, hooked []string) []string {
	help := "Either way, .env files, private keys and the like are refused."
	if len(hooked) > 0 {
		help += "\nA limit also holds for the commands and edits of " + listed(hooked) + "."
	}
	if !w.confirm("Keep tools to certain folders?", help, len(offered) > 0 && len(hooked) == 0) {
		w.answered("Folders", "any")
		return nil
	}
	roots := w.Folders("Which folders?", offered)
	w.answered("Folders", listed(roots))
	return roots
}

// Approvals asks whether destructive calls wait for a person, and if so which
// tools are held.
func (w *Wizard) Approvals(hold bool, tools []Choice) bool {
	if !w.confirm("Should calls that delete or overwrite wait for your approval?",
		"You approve with one key in the cockpit. The model cannot.", hold) {
		w.answered("Approvals", "not by default")
		return false
	}
	answer := "destructive calls wait for you"
	if len(tools) > 0 {
		held := w.tick("Which tools should wait?", "These can change something. Tools that only read are not listed.", tools)
		answer = widget.Count(len(held), "tool") + " will wait for you"
	}
	w.answered("Approvals", answer)
	return true
}

// Budget asks for the tokens of a day, and what happens past them.
func (w *Wizard) Budget(budget configs.TokenBudget) configs.TokenBudget {
	parse := func(text string) error {
		digits := strings.NewReplacer(",", "", "_", "", " ", "").Replace(text)
		limit, err := strconv.ParseUint(digits, 10, 48)
		budget.DailyLimit = int64(limit)
		if err != nil {
			return errors.New("give a whole number, such as 500000")
		}
		return nil
	}
	_ = parse(w.input("How many tokens a day may tool calls use?", "0 sets no limit. They are counted all the same.",
		strconv.FormatInt(budget.DailyLimit, 10), parse))
	if budget.DailyLimit == 0 {
		w.answered("Budget", "no limit")
		return budget
	}
	picked := 0
	if budget.Action == "block" {
		picked = 1
	}
	budget.Action = []string{"warn", "block"}[w.choose("And past that?", "The count starts again at midnight.", picked, "Warn", "Refuse calls")]
	w.answered("Budget", fmt.Sprintf("%s tokens a day, then %s", humanize.Comma(budget.DailyLimit), budget.Action))
	return budget
}

// Minifier asks for the level. costs holds the tokens of the tool list at each.
// senders are the clients that send it whole, and deferring is set if others do not.
func (w *Wizard) Minifier(level int, costs [4]int, senders []string, deferring bool) int {
	about := "These figures are for all your tools."
	if len(senders) > 0 {
		about += "\nSent with every message by " + strings.Join(senders, ", ") + "."
	}
	if deferring {
		about += "\nA client with a tool search sends only those that the model asks for."
	}
	labels := []string{"0  as the servers send it", "1  nothing lost", "2  shorter descriptions", "3  signatures only"}
	for i := range labels {
		labels[i] = priced(labels[i], costs[i], costs[0])
	}
	level = w.choose("How much of each tool's definition should the model get?", about, level, labels...)
	w.answered("Minifier", fmt.Sprint("level ", level))
	return level
}

// Routing asks whether to list at most maxTools, at the cost routed, or all.
func (w *Wizard) Routing(on bool, clients []string, maxTools, all, routed int) bool {
	picked, labels := 0, []string{"List every tool", fmt.Sprintf("List %d, find the rest", maxTools)}
	if on {
		picked = 1
	}
	question := "Should spine route tools?"
	if len(clients) > 0 {
		question = "Should spine route tools for " + strings.Join(clients, ", ") + "?"
	}
	picked = w.choose(question,
		"The model then calls the rest through one tool, spine_call, so spine's\napprovals replace your client's prompts for each tool.",
		picked, priced(labels[0], all, all), priced(labels[1], routed, all))
	w.answered("Routing", strings.ToLower(labels[picked]))
	return picked == 1
}

// priced adds to a label what its choice costs, and saves against base.
func priced(label string, cost, base int) string {
	label = fmt.Sprintf("%-26s %7s tokens", label, widget.Number(cost))
	switch {
	case cost < base:
		return fmt.Sprintf("%s, saves %s (%d%%)", label, widget.Number(base-cost), 100*(base-cost)/base)
	case cost > base:
		return fmt.Sprintf("%s, %s more", label, widget.Number(cost-base))
	}
	return label
}

// Secrets asks whether to move credentials, known by these names, out of the config.
func (w *Wizard) Secrets(names []string) bool {
	move := w.confirm(fmt.Sprintf("Keep %s out of spine.toml?", widget.Count(len(names), "credential")),
		"They go to your keyring, or to a file that only you can read:\n"+widget.Safe(listed(names)), true)
	if move {
		w.answered("Secrets", listed(names))
	}
	return move
}

// Apply asks whether to make the changes just shown.
func (w *Wizard) Apply() error {
	if !w.confirm("Make these changes?", "Each file is backed up first.", true) {
		return cmp.Or(w.err, ErrCancelled)
	}
	return w.err
}

// Trust asks whether the file just shown may run.
func (w *Wizard) Trust() error {
	if !w.confirm("Do you trust this file?", "Its servers run as you, and can be given your variables and secrets.", false) {
		return errors.New("it is not trusted, so nothing in it runs")
	}
	return w.err
}
