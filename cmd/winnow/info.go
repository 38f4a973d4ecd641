package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/winnow/winnow"
)

func infoCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "info DIR",
		Short: "Describe an index: fields, attributes, parts, regions, and bytes by structure",
		Example: `  winnow info wiki
  winnow info wiki --format json`,
		Args:              arguments(1, 1),
		ValidArgsFunction: completeDirectory,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withIndex(cmd, args[0], readOnly, func(ix *winnow.Index, _ *progress) error {
				info, err := ix.Info()
				switch {
				case err != nil:
					return err
				case format == "json":
					return writeJSON(cmd.OutOrStdout(), info)
				}
				return writeTable(cmd.OutOrStdout(), infoTable(info))
			})
		},
	}
	choice(cmd, &format, "format", "table", "the output's `FORMAT`", "table", "json")
	return cmd
}

func infoTable(info winnow.Info) [][]string {
	count := func(n int) string { return humanize.Comma(int64(n)) }
	size := func(n int64) string { return humanize.IBytes(uint64(n)) }
	table := [][]string{
		{"documents", count(info.Rows)},
		{"deleted rows", count(info.Deleted)},
		{"parts", count(info.Parts)},
		{"regions", count(info.Regions)},
		{"size", size(info.Bytes)},
		{"commit", fmt.Sprint(info.Commit)},
	}
	block := func(n int, header []string, row func(i int) []string) {
		for i := range n {
			if i == 0 {
				table = append(table, nil, header)
			}
			table = append(table, row(i))
		}
	}
	block(len(info.Fields), []string{"FIELD", "KIND"}, func(i int) []string {
		field := info.Fields[i]
		switch {
		case field.Kind == "text":
			field.Kind += ", " + info.Analyzer
		case field.Float16:
			field.Kind += fmt.Sprintf(", %d x float16, %s", field.Dimension, field.Metric)
		case field.Dimension > 0:
			field.Kind += fmt.Sprintf(", %d x float32, %s", field.Dimension, field.Metric)
		}
		return []string{field.Name, field.Kind}
	})
	attributes := slices.Sorted(maps.Keys(info.Attributes))
	block(len(attributes), []string{"ATTRIBUTE", "TYPE"}, func(i int) []string {
		return []string{attributes[i], info.Attributes[attributes[i]]}
	})
	structures := slices.SortedFunc(maps.Keys(info.Structures), func(a, b string) int {
		return cmp.Or(cmp.Compare(info.Structures[b], info.Structures[a]), cmp.Compare(a, b))
	})
	block(len(structures), []string{"STRUCTURE", "SIZE", "BYTES A ROW"}, func(i int) []string {
		bytes := info.Structures[structures[i]]
		return []string{structures[i], size(bytes), fmt.Sprintf("%.1f", float64(bytes)/float64(max(info.Rows+info.Deleted, 1)))}
	})
	block(len(info.PartList), []string{"PART", "ROWS", "DELETED", "SIZE"}, func(i int) []string {
		part := info.PartList[i]
		return []string{part.File, count(part.Rows), count(part.Deleted), size(part.Bytes)}
	})
	return table
}
