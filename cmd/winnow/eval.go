package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/winnow/winnow/bench/relevance"
	"github.com/winnow/winnow/formats"
)

type evaluator struct {
	judgements, format string
	measures           []string
	perQuery           bool
}

func evalCommand() *cobra.Command {
	var e evaluator
	cmd := &cobra.Command{
		Use:   "eval RUN --qrels FILE",
		Short: "Score a run against relevance judgements",
		Long: `Score a run in TREC's form, or standard input if RUN is -, as trec_eval -c does: hits are
ordered by score and then by falling id, a grade is its own gain, and a judged query that has
no hits scores zero.`,
		Example: `  winnow search wiki --queries data/queries.report.jsonl -k 1000 --format trec > run.txt
  winnow eval run.txt --qrels data/qrels.tsv --measure ndcg@10,map`,
		Args: arguments(1, 1),
		RunE: e.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&e.judgements, "qrels", "", "relevance judgements: a `FILE` in TREC's or BEIR's form")
	cobra.CheckErr(cmd.MarkFlagRequired("qrels"))
	flags.StringSliceVar(&e.measures, "measure", []string{"ndcg@10", "mrr", "map", "recall@100", "recall@1000"},
		"the `MEASURES`: ndcg, mrr, map or recall, each with an optional @depth")
	flags.BoolVar(&e.perQuery, "per-query", false, "also give each query's values")
	choice(cmd, &e.format, "format", "table", "the output's `FORMAT`", "table", "json")
	return cmd
}

func (e *evaluator) run(cmd *cobra.Command, args []string) error {
	measures := make([]relevance.Measure, len(e.measures))
	for i, name := range e.measures {
		var err error
		if measures[i], err = relevance.ParseMeasure(name); err != nil {
			return usageError{err}
		}
	}
	judgements, err := formats.ReadJudgements(e.judgements)
	if err != nil {
		return err
	}
	scores, err := interruptible(cmd.Context(), func() (map[string]map[string]float64, error) { return formats.ReadRun(args[0]) })
	if err != nil {
		return err
	}
	run := relevance.Run{}
	for query, hits := range scores {
		for id, score := range hits {
			run[query] = append(run[query], relevance.Hit{ID: id, Score: score})
		}
	}
	report, err := relevance.Evaluate(run, judgements, measures...)
	if err != nil {
		return err
	}
	if report.Unanswered > 0 || report.Unjudged > 0 {
		cmd.PrintErrf("judged queries with no hits, scored as zero: %d; queries with no judgements, left out: %d\n", report.Unanswered, report.Unjudged)
	}
	if !e.perQuery {
		clear(report.Queries)
	}
	if e.format == "json" {
		return writeJSON(cmd.OutOrStdout(), jsonEvaluation(report, measures, len(judgements)))
	}

	table := [][]string{{"QUERY"}}
	for _, measure := range measures {
		table[0] = append(table[0], measure.String())
	}
	add := func(query string, values []float64) {
		row := []string{query}
		for _, value := range values {
			row = append(row, fmt.Sprintf("%.4f", value))
		}
		table = append(table, row)
	}
	for _, query := range slices.Sorted(maps.Keys(report.Queries)) {
		add(query, report.Queries[query])
	}
	add(fmt.Sprint("mean of ", len(judgements)), report.Means)
	return writeTable(cmd.OutOrStdout(), table)
}

func jsonEvaluation(report relevance.Report, measures []relevance.Measure, queries int) any {
	named := func(values []float64) map[string]float64 {
		byName := map[string]float64{}
		for i, measure := range measures {
			byName[measure.String()] = values[i]
		}
		return byName
	}
	each := map[string]map[string]float64{}
	for query, values := range report.Queries {
		each[query] = named(values)
	}
	return struct {
		Queries  int                           `json:"queries"`
		Means    map[string]float64            `json:"means"`
		PerQuery map[string]map[string]float64 `json:"per_query,omitempty"`
	}{queries, named(report.Means), each}
}
