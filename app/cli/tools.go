package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"spine/configs"
	"spine/ipc"
	"spine/proxy"
	"spine/proxy/wire"
	"spine/views/report"
	"spine/views/widget"
)

// shownMatches is how many of a ranking a person is shown. JSON has all of it.
const shownMatches = 15

func toolsCommand(o *options) *cobra.Command {
	var asJSON bool
	var query string
	command := &cobra.Command{
		Use:        "tools",
		SuggestFor: []string{"list", "ls"},
		Short:      "List the tools of the configured servers",
		Long: "Starts the servers and lists their tools: what each does to the world and why spine thinks so,\n" +
			"what it costs in tokens, and whether it is held or hidden. Exits with 1 if a server does not start.",
		Example: "  spine tools\n  spine tools --json | jq -r '.[].listed_as'\n  spine tools --search 'open a pull request'",
		Args: checked(func(command *cobra.Command) error {
			if command.Flags().Changed("search") && strings.TrimSpace(query) == "" {
				return fmt.Errorf("--search needs a request, such as --search %q", "read a file")
			}
			return nil
		}),
		RunE: func(command *cobra.Command, _ []string) error {
			return o.withOneShotProxy(command, func(ctx context.Context, p *proxy.Proxy) error {
				p.Connect(ctx)
				out := command.OutOrStdout()
				var err error
				switch {
				case ctx.Err() != nil:
					return context.Cause(ctx)
				case query != "":
					err = printRanking(ctx, command, p, query, asJSON)
				case asJSON:
					err = report.To(out).JSON(*p.State(ipc.TopicTools).Tools)
				default:
					err = printTools(out, *p.State(ipc.TopicTools).Tools, p.ListCost())
				}
				reportFaults(command.ErrOrStderr(), p.Servers())
				return cmp.Or(err, reportServers(command.ErrOrStderr(), p.Servers()))
			})
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	command.Flags().StringVar(&query, "search", "", "rank the tools for this request, as the router would")
	return command
}

func printTools(out io.Writer, tools []ipc.Tool, listCost int) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TOOL\tSERVER\tPROFILE\tTOKENS\tCLASS\tSOURCE\tWHY")
	sent := 0
	for _, tool := range tools {
		class, why := tool.Effect, tool.Reason
		sent += tool.Tokens
		if tool.Hidden != "" {
			class, why = "hidden", tool.Hidden
		} else if tool.Approval {
			class += ", held"
		}
		if tool.AppOnly {
			class += ", App only"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%s\t%s\n",
			tool.Listed, widget.Safe(tool.Server), widget.Safe(cmp.Or(tool.Profile, "-")), tool.ListedTokens, class, tool.Source, widget.Safe(why))
	}
	fmt.Fprintf(table, "\n%s: %d tokens as the servers send them, %d as spine lists them, its own included.\n", widget.Count(len(tools), "tool"), sent, listCost)
	return table.Flush()
}

func reportFaults(out io.Writer, servers []ipc.Server) {
	for _, server := range servers {
		for _, fault := range server.Faults {
			fmt.Fprintf(out, "spine: server %s: %s\n", widget.Safe(server.Name), widget.Safe(fault))
		}
	}
}

func printRanking(ctx context.Context, command *cobra.Command, p *proxy.Proxy, query string, asJSON bool) error {
	if model := p.Config().Routing.EmbeddingModel; model == configs.DefaultModel && checkModel(model) != nil {
		command.PrintErrln("spine: downloading the model first (91 MB); 'spine model install' shows the progress")
	}
	matches, err := p.Search(ctx, query)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		fmt.Fprintln(command.ErrOrStderr(), "spine: ranking by keywords alone:", widget.Safe(err.Error()))
	}
	type ranked struct {
		Server string  `json:"server"`
		Name   string  `json:"name"`
		Score  float64 `json:"score"`
	}
	ranking := []ranked{}
	table := tabwriter.NewWriter(command.OutOrStdout(), 0, 0, 2, ' ', 0)
	for i, match := range matches {
		tool := match.Tool
		ranking = append(ranking, ranked{tool.Server, tool.Name, match.Score})
		if !asJSON && i < shownMatches {
			description, _, _ := strings.Cut(strings.TrimSpace(wire.Text(wire.Get(tool.Definition, "description"))), "\n")
			fmt.Fprintf(table, "%.3f\t%s\t%s\t%s\n", match.Score, tool.Listed, widget.Safe(tool.Server), ansi.Truncate(widget.Safe(description), 70, "…"))
		}
	}
	if asJSON {
		return report.To(command.OutOrStdout()).JSON(ranking)
	}
	if len(matches) == 0 {
		fmt.Fprintln(table, "No tool matches.")
	}
	return table.Flush()
}
