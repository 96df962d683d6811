package cli

import (
	"fmt"
	"os"

	"charm.land/bubbles/v2/progress"
	"charm.land/lipgloss/v2"
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"spine/configs"
	"spine/proxy/catalog/router/embedding"
)

func modelCommand(*options) *cobra.Command {
	model := &cobra.Command{
		Use:   "model",
		Short: "Install the model that finds tools by meaning",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	model.AddCommand(&cobra.Command{
		Use:   "install",
		Short: "Download " + configs.DefaultModel + " (91 MB), or check and repair it",
		Long: "Downloads the embedding model " + configs.DefaultModel + " (91 MB) from huggingface.co, or from the\n" +
			"mirror in $HF_ENDPOINT, and checks its SHA-256. Files that are there and intact are kept.\n" +
			"spine serve does the same in the background when routing is on.",
		Example: "  spine model install\n  spine tools --search \"rename a file\"",
		Args:    cobra.NoArgs,
		RunE:    installModel,
	}, &cobra.Command{
		Use:    "embed FOLDER",
		Hidden: true, // the child process of a router
		Args:   cobra.ExactArgs(1),
		RunE:   func(_ *cobra.Command, args []string) error { return embedding.Serve(args[0]) },
	})
	return model
}

func installModel(command *cobra.Command, _ []string) error {
	folder := embedding.Folder(configs.DefaultModel)
	bar, shown := progress.New(progress.WithWidth(40)), int64(-1)
	watched := term.IsTerminal(int(os.Stderr.Fd()))
	err := embedding.Install(command.Context(), folder, func(done, total int64) {
		if percent := 100 * done / total; watched && percent != shown {
			shown = percent
			_, _ = lipgloss.Fprintf(os.Stderr, "\r%s of %s", bar.ViewAs(float64(percent)/100), humanize.Bytes(uint64(total)))
		}
	})
	if shown >= 0 {
		fmt.Fprintln(os.Stderr)
	}
	if err == nil {
		fmt.Printf("%s is installed in %s, and its checksums match.\n", configs.DefaultModel, folder)
	}
	return err
}
