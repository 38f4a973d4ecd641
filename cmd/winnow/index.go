package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/formats"
)

type indexer struct {
	files   formats.Files
	options winnow.Options
	batch   winnow.BatchOptions
	dense   winnow.DenseOptions
	text    winnow.TextSettings
}

func indexCommand() *cobra.Command {
	var x indexer
	cmd := &cobra.Command{
		Use:   "index DIR",
		Short: "Create an index, or add documents to one",
		Long: `Create the index DIR, or add to it. A document whose id exists replaces it.
The files of one run line up by row. A run is one commit: if it fails, nothing changes.`,
		Example: `  winnow index notes --docs examples/corpus.jsonl
  winnow index wiki --docs data/corpus.jsonl --dense data/dense.base.fbin
  winnow index vectors --dense data/dense.base.fbin --attr topic=data/topic.npy --metric dot`,
		Args:              arguments(1, 1),
		ValidArgsFunction: completeDirectory,
		RunE:              func(cmd *cobra.Command, args []string) error { return x.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&x.files.Docs, "docs", "", "documents: a `FILE` of JSON Lines, JSON, CSV, TSV or Parquet, or - for standard input")
	pairs(cmd, "attr", "", "one attribute from a one-dimensional .npy, as `NAME=FILE`", appendFile(&x.files.Attrs))
	fileFlags(cmd, &x.files)
	pairs(cmd, "type", "", "a column's type, as `COLUMN=TYPE`: string, number, boolean, time, day-first or month-first", into(&x.files.Columns.Types))
	flags.BoolVar(&x.files.Columns.NoStore, "no-store", false, "search titles and text, but keep no copy to show")
	choice(cmd, &x.dense.Metric, "metric", winnow.Cosine, "the `METRIC` of dense vectors", string(winnow.Cosine), string(winnow.Dot), string(winnow.L2))
	flags.BoolVar(&x.dense.Float16, "float16", false, "store dense vectors at half precision")
	flags.StringVar(&x.text.Language, "language", "", "the `LANGUAGE` of stemming and stop words, such as german, de or none (default english)")
	flags.BoolVar(&x.text.NoStemming, "no-stemming", false, "leave words unstemmed")
	flags.BoolVar(&x.text.KeepStopWords, "keep-stop-words", false, "index stop words too")
	flags.BoolVar(&x.text.KeepAccents, "keep-accents", false, "tell accented letters from plain ones")
	positive(cmd, &x.batch.PartRows, "part-rows", "cut the input, in file order, into parts of `N` rows, and leave them unmerged")
	buildFlags(cmd, &x.options)
	return cmd
}

// buildFlags adds the budget of a command that writes parts.
func buildFlags(cmd *cobra.Command, options *winnow.Options) {
	positive(cmd, &options.Workers, "threads", "use at most `N` cores (default all)")
	cmd.PreRun = func(*cobra.Command, []string) { // the command waits for its merges, so they need not spare a core
		options.Merge.Workers = cmp.Or(options.Workers, runtime.GOMAXPROCS(0))
	}
	cmd.Flags().Var(&parsed{set: func(text string) error {
		size, err := humanize.ParseBytes(text)
		options.Merge.Memory = int64(size)
		return err
	}}, "memory", "hold about `SIZE` of rows at once, such as 512MiB; it limits the size of a part")
}

func (x *indexer) run(cmd *cobra.Command, dir string) error {
	if !hasRows(x.files) {
		return usagef("nothing to index: give --docs, --dense, --sparse or --attr")
	}
	start := time.Now()
	reader, err := openRows(cmd.Context(), x.files)
	if err != nil {
		return err
	}
	defer reader.Close() //nolint:errcheck // it only reads
	x.setOptions(cmd.Flags().Changed)
	shown := newProgress(cmd.ErrOrStderr())
	defer shown.end()
	x.options.Progress = shown.report
	ix, undo, err := create(dir, x.options)
	if err != nil {
		undo()
		return wrongCall(err)
	}
	done, err := load(cmd.Context(), ix, reader, x.batch, shown)
	if err != nil {
		defer undo()
		return errors.Join(err, ix.Close())
	}
	awaitMerges(cmd, ix, shown)
	if err := ix.Close(); err != nil {
		return err
	}
	if roles := reader.Roles(); roles != "" {
		cmd.PrintErrln(printable(roles))
	}
	replaced := ""
	if done.Replaced > 0 {
		replaced = fmt.Sprintf(" (%s replaced)", humanize.Comma(int64(done.Replaced)))
	}
	cmd.PrintErrf("indexed %s%s in %.1f s\n", counted(done.Put, "document"), replaced, time.Since(start).Seconds())
	return nil
}

// setOptions turns the flags into options. A setting left out is the index's own, and the library
// refuses one that contradicts it.
func (x *indexer) setOptions(given func(flag string) bool) {
	if slices.ContainsFunc([]string{"language", "no-stemming", "keep-stop-words", "keep-accents"}, given) {
		x.options.Text = &x.text
	}
	if !given("metric") {
		x.dense.Metric = ""
	}
	fields := slices.Collect(maps.Keys(x.files.Columns.Dense))
	for _, file := range x.files.Dense {
		fields = append(fields, file.Name)
	}
	if len(fields) == 0 {
		fields = []string{denseField} // the documents may carry their own vectors
	}
	if x.dense != (winnow.DenseOptions{}) {
		x.options.Dense = map[string]winnow.DenseOptions{}
		for _, field := range append(fields, "") {
			x.options.Dense[field] = x.dense
		}
	}
}

// create opens or creates an index. If it is new, undo removes what opening it made, once it is closed.
func create(dir string, options winnow.Options) (ix *winnow.Index, undo func(), err error) {
	var made []string
	for path := filepath.Clean(dir); path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
			made = append(made, path)
		}
	}
	before, _ := os.ReadDir(dir) // Open reports any fault
	if ix, err = winnow.Open(dir, options); err == nil {
		after, _ := os.ReadDir(dir)
		if info, err := ix.Info(); err != nil || info.Commit > 0 {
			return ix, func() {}, nil
		}
		for _, entry := range after {
			if !slices.ContainsFunc(before, func(old os.DirEntry) bool { return old.Name() == entry.Name() }) {
				made = slices.Insert(made, 0, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return ix, func() {
		for _, path := range made {
			_ = os.Remove(path) // a directory stays if someone has put something else in it
		}
	}, err
}

// rowsPerReport keeps the clock out of the loop over documents.
const rowsPerReport = 256

// load commits every document of reader, or none.
func load(ctx context.Context, ix *winnow.Index, reader *formats.Reader, options winnow.BatchOptions, shown *progress) (winnow.Committed, error) {
	info, err := ix.Info()
	if err != nil {
		return winnow.Committed{}, err
	}
	reader.KeepStrings(info.Attributes)
	batch := ix.NewBatch(options)
	defer batch.Discard()
	for row := 0; ; row++ {
		doc, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return batch.Commit(ctx)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return winnow.Committed{}, err
		}
		if err := batch.Put(ctx, *doc); err != nil {
			return winnow.Committed{}, locate(err, reader)
		}
		if row%rowsPerReport == 0 {
			shown.report("reading", row, reader.Len())
		}
	}
}

// locate names a refused document by its place in the files, in place of its row in the batch.
func locate(err error, reader *formats.Reader) error {
	refused, ok := errors.AsType[*winnow.DocumentError](err)
	if !ok {
		return err
	}
	where := reader.Where()
	if refused.ID != "" {
		where += fmt.Sprintf(": id %.80q", refused.ID)
	}
	if refused.Field != "" {
		where += fmt.Sprintf(": field %.80q", refused.Field)
	}
	return fmt.Errorf("%s: %w", where, refused.Err)
}
