package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/formats"
)

// queryFlags says where queries come from.
type queryFlags struct {
	files   formats.Files
	filter  string
	weights map[string]float64
}

// request is one query before its filter is parsed.
type request struct {
	id     string
	legs   []winnow.Leg
	filter string
}

func (q *queryFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&q.files.Docs, "queries", "", "queries: a `FILE` of JSON Lines, JSON, CSV, TSV or Parquet, or - for standard input")
	fileFlags(cmd, &q.files)
	flags.StringVar(&q.filter, "filter", "", "admit only documents that pass `EXPR`, written like a SQL WHERE")
	flags.StringVar(&q.files.Filters, "filters", "", "a `FILE` whose line i is the filter of query i")
	cmd.MarkFlagsMutuallyExclusive("filter", "filters")
}

func (q *queryFlags) addWeights(cmd *cobra.Command) {
	q.weights = map[string]float64{}
	pairs(cmd, "weight", "", "multiply a leg's score, as `LEG=W`; a leg is dense, text or a basis type", func(leg, text string) (err error) {
		if q.weights[leg], err = parseFinite(text); q.weights[leg] < 0 {
			return errors.New("a weight cannot be negative")
		}
		return err
	})
}

// read returns the queries of the files, or the one that text gives or completes.
func (q *queryFlags) read(ctx context.Context, text []string) ([]formats.Query, error) {
	if _, err := winnow.ParseFilter(q.filter); err != nil {
		return nil, wrongCall(err)
	}
	switch {
	case len(text) == 0 && !hasRows(q.files):
		return nil, usagef("no query: give TEXT, --queries, --dense or --sparse")
	case len(text) == 0:
		return readQueries(ctx, q.files)
	case q.files.Docs != "":
		return nil, usagef("give TEXT or --queries, not both")
	}
	queries := []formats.Query{{ID: "0"}}
	if hasRows(q.files) || q.files.Filters != "" {
		var err error
		if queries, err = readQueries(ctx, q.files); err != nil {
			return nil, err
		}
		if len(queries) != 1 {
			return nil, fmt.Errorf("TEXT is 1 query, and the files hold %d", len(queries))
		}
	}
	queries[0].Text = map[string]string{textField: text[0]}
	return queries, nil
}

// requests fits queries to an index's fields and applies the weights.
func (q *queryFlags) requests(queries []formats.Query, ix *winnow.Index) ([]request, error) {
	info, err := ix.Info()
	if err != nil {
		return nil, err
	}
	unused := maps.Clone(q.weights)
	requests := make([]request, len(queries))
	for i, query := range queries {
		query.Text = spread(query.Text, info.Fields)
		r := request{query.ID, query.Legs(), q.filter}
		if q.files.Filters != "" {
			r.filter = query.Filter
		}
		for j, leg := range r.legs {
			if weight, ok := q.weights[leg.Field()]; ok {
				r.legs[j] = leg.Weighted(weight)
				delete(unused, leg.Field())
			}
		}
		requests[i] = r
	}
	if len(unused) > 0 && len(queries) > 0 {
		return nil, usagef("--weight names %q, and no query has such a leg", slices.Min(slices.Collect(maps.Keys(unused))))
	}
	return requests, nil
}

// spread gives a query's plain text to every text field of the index.
func spread(texts map[string]string, fields []winnow.FieldInfo) map[string]string {
	text, plain := texts[textField]
	if !plain || len(texts) > 1 {
		return texts
	}
	all := map[string]string{}
	for _, field := range fields {
		if field.Kind == "text" {
			all[field.Name] = text
		}
	}
	if len(all) == 0 {
		return texts
	}
	return all
}
