package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"spine/configs"
	"spine/ipc"
	"spine/proxy"
	"spine/proxy/wire"
	"spine/views/widget"
)

func callCommand(o *options) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "call TOOL [JSON]",
		Short: "Call one tool through every guard",
		Long: "Makes one call as a client would, and prints the result. JSON is the arguments; - reads them from\n" +
			"standard input. A call that needs approval waits while a cockpit is open. Exits with 1 if the call fails.",
		Example: "  spine call list_directory '{\"path\": \"/tmp\"}'\n  spine call read_graph --json | jq .structuredContent",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			arguments, err := callArguments(args[1:], command.InOrStdin())
			if err != nil {
				return err
			}
			return o.withOneShotProxy(command, func(ctx context.Context, p *proxy.Proxy) error {
				response, err := callOnce(ctx, p, args[0], arguments)
				if err != nil {
					_ = reportServers(command.ErrOrStderr(), p.Servers()) // a tool may be unknown because its server is down
					return err
				}
				return printResult(command.OutOrStdout(), response, asJSON)
			})
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the whole result as JSON")
	return command
}

func callArguments(args []string, stdin io.Reader) (arguments []byte, err error) {
	if len(args) == 0 {
		return []byte("{}"), nil
	}
	arguments = []byte(args[0])
	if args[0] == "-" {
		arguments, err = io.ReadAll(stdin)
		if err != nil {
			return nil, err
		}
	}
	arguments = wire.Trim(configs.Text(arguments))
	if err := wire.Check(arguments); err != nil {
		return nil, fmt.Errorf("the arguments are not valid JSON: %w", err)
	}
	if !wire.IsObject(arguments) {
		return nil, fmt.Errorf("the arguments must be a JSON object, such as %s", `{"path": "notes.txt"}`)
	}
	return wire.Marshal(wire.Raw(arguments)), nil // on one line
}

// lastResponse is a transport.Sink that keeps only responses.
type lastResponse struct{ wire.Message }

func (l *lastResponse) Send(m wire.Message) error {
	if m.IsResponse() {
		l.Message = m
	}
	return nil
}

// callOnce is a client for one call, and returns its raw result.
func callOnce(ctx context.Context, p *proxy.Proxy, tool string, arguments []byte) ([]byte, error) {
	if err := p.Serve(); err != nil {
		return nil, err
	}
	var last lastResponse
	session := p.Open("", &last)
	defer session.Close()
	session.Accept(ctx, wire.Message{ID: []byte("1"), Method: "initialize", Params: wire.Marshal(wire.Object{
		"protocolVersion": wire.RevisionHandshake, "capabilities": wire.Object{}, "clientInfo": wire.Object{"name": "spine call", "version": version},
	})}, &last)()
	session.Accept(ctx, wire.Message{Method: "notifications/initialized"}, &last)
	params := wire.Set(wire.Set(nil, "name", wire.Quote(tool)), "arguments", arguments)
	if session.InputSchema(ctx, tool) == nil && slices.ContainsFunc(p.Servers(), func(s ipc.Server) bool { return s.State == ipc.ServerStarting && s.Tools == 0 }) {
		p.Connect(ctx) // the tool may be that of a server which is still downloading
	}
	session.Accept(ctx, wire.Message{ID: []byte("2"), Method: "tools/call", Params: params}, &last)()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if last.Error != nil {
		return nil, wire.ErrorOf(last.Error)
	}
	if len(*p.State(ipc.TopicHolds).Holds) > 0 { // the hold ends with this session
		return nil, errors.New("this call needs approval, and has not run. Open `spine` in another terminal, and call again")
	}
	return last.Result, nil
}

func printResult(out io.Writer, result []byte, asJSON bool) error {
	var parts []string
	for block := range wire.Elements(wire.Get(result, "content")) {
		if text := wire.Get(block, "text"); text != nil {
			parts = append(parts, wire.Text(text))
		} else {
			parts = append(parts, fmt.Sprintf("[%s, %d bytes; --json shows it]", wire.Text(wire.Get(block, "type")), len(block)))
		}
	}
	text := strings.Join(parts, "\n")
	if asJSON || parts == nil {
		text = string(result)
	}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		text = widget.SafeLines(text)
	}
	if _, err := fmt.Fprintln(out, strings.TrimSuffix(text, "\n")); err != nil {
		return err
	}
	if wire.IsTrue(wire.Get(result, "isError")) {
		return exitCode(1)
	}
	return nil
}
