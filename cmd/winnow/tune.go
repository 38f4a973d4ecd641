package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/bench/relevance"
	"github.com/winnow/winnow/formats"
)

type tuner struct {
	queryFlags
	judgements string
	measure    string
	format     string
	heldOut    float64
}

func tuneCommand() *cobra.Command {
	var t tuner
	cmd := &cobra.Command{
		Use:   "tune DIR",
		Short: "Fit the weights of a query's legs to relevance judgements",
		Long: `Fit the weights of the legs on some of the judged queries, and report on the others,
beside equal weights and each leg alone.`,
		Example:           "  winnow tune wiki --queries data/queries.report.jsonl --dense data/dense.report.fbin --qrels data/qrels.tsv",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeDirectory,
		RunE:              t.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&t.judgements, "qrels", "", "relevance judgements: a `FILE` in TREC's or BEIR's form")
	cobra.CheckErr(cmd.MarkFlagRequired("qrels"))
	t.add(cmd)
	flags.StringVar(&t.measure, "measure", "ndcg@10", "the `MEASURE` to raise: ndcg, mrr, map or recall, with an optional @depth")
	flags.Float64Var(&t.heldOut, "held-out", 0.3, "the `SHARE` of judged queries kept for the report")
	choice(cmd, &t.format, "format", "table", "the output's `FORMAT`", "table", "json")
	return cmd
}

func (t *tuner) run(cmd *cobra.Command, args []string) error {
	measure, err := relevance.ParseMeasure(t.measure)
	if err != nil {
		return usageError{err}
	}
	if !(t.heldOut > 0 && t.heldOut < 1) {
		return usagef("--held-out must lie between 0 and 1")
	}
	queries, err := t.read(cmd.Context(), nil)
	if err != nil {
		return err
	}
	judgements, err := formats.ReadJudgements(t.judgements)
	if err != nil {
		return err
	}
	return withIndex(cmd, args[0], readOnly, func(ix *winnow.Index, shown *progress) error {
		requests, err := t.requests(queries, ix)
		if err != nil {
			return err
		}
		byID := map[string]winnow.Query{}
		for _, r := range requests {
			filter, err := winnow.ParseFilter(r.filter)
			if err != nil {
				return fmt.Errorf("query %s: %w", r.id, err)
			}
			byID[r.id] = winnow.Query{Legs: r.legs, Filter: filter}
		}
		tuning, err := relevance.Tune(cmd.Context(), ix, byID, judgements,
			relevance.TuneOptions{Measure: measure, HeldOut: t.heldOut, Progress: shown.report})
		if shown.end(); err != nil {
			return err
		}
		if t.format == "json" {
			return writeJSON(cmd.OutOrStdout(), tuning)
		}
		return writeTable(cmd.OutOrStdout(), tuningTable(tuning))
	})
}

func tuningTable(t relevance.Tuning) [][]string {
	table := [][]string{
		{fmt.Sprintf("%s on %d queries fitted and %d held out", t.Measure, t.Training, t.HeldOut)},
		nil,
		{"WEIGHTS", "FITTED ON", "HELD OUT"},
	}
	for _, trial := range append([]relevance.Trial{t.Fitted}, t.Baselines...) {
		table = append(table, []string{trial.Name, fmt.Sprintf("%.4f", trial.Training), fmt.Sprintf("%.4f", trial.HeldOut)})
	}
	var flags []string
	for i, field := range t.Fields {
		flags = append(flags, "--weight "+field+"="+strconv.FormatFloat(t.Fitted.Weights[i], 'g', -1, 64))
	}
	return append(table, nil, []string{strings.Join(flags, " ")})
}
