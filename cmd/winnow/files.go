package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/winnow/winnow/formats"
)

// The fields that files fill unless told otherwise.
const (
	textField  = "text"
	denseField = "dense"
)

func appendFile(list *[]formats.File) func(name, path string) error {
	return func(name, path string) error {
		*list = append(*list, formats.File{Name: name, Path: path})
		return nil
	}
}

// fileFlags adds the flags that documents and queries share.
func fileFlags(cmd *cobra.Command, files *formats.Files) {
	c := &files.Columns
	pairs(cmd, "dense", denseField, "dense vectors, as `[FIELD=]FILE`", appendFile(&files.Dense))
	pairs(cmd, "sparse", "", "sparse vectors of one basis type, as `TYPE=FILE`", appendFile(&files.Sparse))
	cmd.Flags().StringVar(&c.ID, "id-column", "", "the `COLUMN` that holds ids, in place of _id or id")
	pairs(cmd, "text-column", textField, "a column of text, as `[FIELD=]COLUMN`; those of one field are joined", func(field, column string) error {
		if c.Text == nil {
			c.Text = map[string][]string{}
		}
		c.Text[field] = append(c.Text[field], column)
		return nil
	})
	pairs(cmd, "dense-column", denseField, "a column of dense vectors, as `[FIELD=]COLUMN`", into(&c.Dense))
	pairs(cmd, "sparse-column", "", "a column that maps tokens to weights, as `TYPE=COLUMN`", into(&c.Sparse))
	cmd.Flags().StringSliceVar(&c.Skip, "skip", nil, "`COLUMNS` to ignore, with commas between")
	cmd.Flags().StringSliceVar(&c.Header, "header", nil, "the `COLUMNS` of a CSV or TSV file that has no header line")
}

// interruptible gives up on read once ctx ends, since nothing stops a read of a terminal or a pipe.
// It is for reads that come before any change, in a process that then exits.
func interruptible[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func openRows(ctx context.Context, files formats.Files) (*formats.Reader, error) {
	return interruptible(ctx, func() (*formats.Reader, error) { return formats.Open(ctx, files) })
}

func readQueries(ctx context.Context, files formats.Files) ([]formats.Query, error) {
	return interruptible(ctx, func() ([]formats.Query, error) { return formats.ReadQueries(files) })
}

func hasRows(files formats.Files) bool {
	return files.Docs != "" || len(files.Dense)+len(files.Sparse)+len(files.Attrs) > 0
}
