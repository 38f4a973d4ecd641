// Command winnow builds and searches Winnow indexes. It is a thin layer over the packages winnow
// and formats. Results go to standard output and messages to standard error. The exit status is 0
// on success, 2 for a wrong call, and 1 for any other failure.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

func init() { cobra.EnableCommandSorting = false } // help lists commands in the order of use

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	os.Exit(execute(ctx, rootCommand()))
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "winnow",
		Short: "Index and search text, sparse vectors and dense vectors",
		Example: `  winnow index notes --docs examples/corpus.jsonl
  winnow search notes "why does bread rise"`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cmd.PrintErrln(cmd.UsageString())
			return usagef("give a command")
		},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = build.Main.Version
	}
	root.AddCommand(indexCommand(), searchCommand(), getCommand(), infoCommand(), tuneCommand(), evalCommand(), benchCommand(),
		deleteCommand(), compactCommand(), backupCommand(), verifyCommand(), cpuCommand())
	return root
}

// usageError is a wrong call, as opposed to a call that failed.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// execute runs the command line and returns the exit status.
func execute(ctx context.Context, root *cobra.Command) int {
	started := false // whatever cobra refuses before a command starts is a wrong call
	onStart(root, func() { started = true })
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	status, message := exitFailure, err.Error()
	if _, wrong := errors.AsType[usageError](err); wrong || !started {
		status = exitUsage
		message = fmt.Sprintf("%s (see '%s --help')", strings.Join(strings.Fields(message), " "), cmd.CommandPath())
	} else if ctx.Err() != nil {
		message = "interrupted"
	}
	root.PrintErrln("winnow:", printable(message))
	return status
}

func onStart(cmd *cobra.Command, note func()) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			note()
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		onStart(sub, note)
	}
}
