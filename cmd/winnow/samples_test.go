//go:build unix

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/bench"
)

var (
	shellBlock  = regexp.MustCompile("(?ms)^```(?:sh|bash|shell)\n(.*?)^```")
	commandLine = regexp.MustCompile(`(?m)(^|[ |(])winnow `)
	// toolLine is for what builds or tests the checkout, which the samples' directory is not.
	toolLine = regexp.MustCompile(`(?m)^(\w+=\S* )*(go|git|make|cd) .*$`)
)

// TestSamples runs, for each page of the manual and for the help, every shell sample that calls
// the command. A page's samples run in order, in a directory that holds examples/ and data/.
func TestSamples(t *testing.T) {
	if testing.Short() {
		t.Skip("starts processes")
	}
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	scripts := map[string]string{"help": helpSamples(rootCommand())}
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Error(err)
		}
		for _, block := range shellBlock.FindAllStringSubmatch(string(text), -1) {
			script := strings.NewReplacer("go run ./cmd/winnow", "winnow", "\\\n", "").Replace(block[1])
			if script = toolLine.ReplaceAllString(script, ""); commandLine.MatchString(script) {
				scripts[filepath.Base(page)] += script
			}
		}
	}
	if scripts["README.md"] == "" || scripts["command.md"] == "" {
		t.Error("found no samples")
	}
	path, data := filepath.Dir(install(t))+":"+os.Getenv("PATH"), tinyWorkload(t)
	for name, script := range scripts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell := exec.CommandContext(t.Context(), "sh", "-exc", script)
			shell.Dir, shell.Env = t.TempDir(), append(os.Environ(), "PATH="+path)
			if err := errors.Join(os.CopyFS(filepath.Join(shell.Dir, "examples"), os.DirFS("../../examples")),
				os.CopyFS(filepath.Join(shell.Dir, "data"), os.DirFS(data))); err != nil {
				t.Fatal(err)
			}
			var trace strings.Builder
			if shell.Stderr = &trace; shell.Run() != nil {
				t.Errorf("the last command failed:\n%s", &trace)
			}
		})
	}
}

func TestCtrlCStopsAWaitForInput(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a process")
	}
	var stderr strings.Builder
	process := exec.CommandContext(t.Context(), install(t), "index", "ix", "--docs", "-")
	process.Dir, process.Stderr = t.TempDir(), &stderr
	stdin, err := process.StdinPipe()
	if err = errors.Join(err, process.Start()); err != nil {
		t.Fatal(err)
	}
	// More than a pipe holds, so the command is reading by the time that this returns.
	_, err = io.WriteString(stdin, strings.Repeat(`{"text": "word"}`+"\n", 1<<17))
	err = errors.Join(err, process.Process.Signal(os.Interrupt), process.Wait())
	if process.ProcessState.ExitCode() != exitFailure || stderr.String() != "winnow: interrupted\n" || len(contents(t, process.Dir)) != 1 {
		t.Errorf("got %v and %q, or files were left", err, &stderr)
	}
}

func helpSamples(cmd *cobra.Command) string {
	script := cmd.Example + "\n"
	for _, sub := range cmd.Commands() {
		script += helpSamples(sub)
	}
	return script
}

// install returns a path at which the test binary acts as the command.
func install(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "winnow")
	self, err := os.Executable()
	if err = errors.Join(err, os.Symlink(self, path)); err != nil {
		t.Fatal(err)
	}
	return path
}

// tinyWorkload writes a generated workload folder, and adds text and judgements to it.
func tinyWorkload(t *testing.T) string {
	dir, recipe := t.TempDir(), bench.Recipe{Rows: 400, Dimension: 16, Metric: winnow.Cosine, Queries: 10, Terms: 8}
	if err := recipe.Write(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	var corpus, queries, qrels []byte
	for row := range recipe.Rows {
		corpus = fmt.Appendf(corpus, `{"_id": "%d", "title": "Page %[1]d", "text": "word%d word%d", "source": %q, "topic": %d, "bucket": %d}`+"\n",
			row, row%10, row%37, []string{"simple", "tail", "head"}[row%3], row%100, row*389%1000)
	}
	for q := range recipe.Queries {
		queries, qrels = fmt.Appendf(queries, `{"_id": "%d", "text": "word%[1]d"}`+"\n", q), fmt.Appendf(qrels, "%d\t0\t%[1]d\t1\n", q)
	}
	write(t, filepath.Join(dir, "corpus.jsonl"), string(corpus))
	write(t, filepath.Join(dir, "queries.report.jsonl"), string(queries))
	write(t, filepath.Join(dir, "qrels.tsv"), string(qrels))
	return dir
}
