package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/winnow/winnow/bench"
	"github.com/winnow/winnow/bench/study"
)

func studyCommand() *cobra.Command {
	var f benchFlags
	var out string
	options := study.Options{K: 10}
	cmd := &cobra.Command{
		Use:   "study DIR... --out OUT",
		Short: "Fit how the cost of a correct answer grows with the corpus",
		Long: `Run a scan, a search of each part on its own, routing and an oracle over workload folders of
nested sizes, at one recall, and fit cost = a N^alpha. Writes report.md, study.json and SVG plots.`,
		Example: "  winnow bench study data --out study -w bm25",
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if !(options.Target > 0 && options.Target <= 1) {
				return usagef("--recall must be above 0 and at most 1")
			}
			options.Workloads, options.BuildOnly = f.workloads, f.buildOnly
			return f.with(cmd, dirs, func(folders []*bench.Folder) error {
				if err := os.MkdirAll(out, 0o777); err != nil { // before minutes are spent
					return err
				}
				found, err := study.Run(cmd.Context(), &f.runner, folders, options)
				if err != nil || f.buildOnly {
					return err
				}
				if err := found.Write(out); err != nil {
					return err
				}
				_, err = fmt.Fprint(cmd.OutOrStdout(), found.Tables()["headline"])
				return err
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&out, "out", "", "write the report in this `FOLDER`")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	f.add(cmd, time.Second)
	positive(cmd, &options.K, "k", "ask for `N` hits")
	flags.Float64Var(&options.Target, "recall", bench.DefaultRecall, "compare costs at this `RECALL`")
	flags.StringSliceVar(&options.Redo, "redo", nil, "measure only the FOLDER/WORKLOAD pairs that match these `PATTERNS`, such as */dense; take the rest as kept in --indexes")
	return cmd
}
