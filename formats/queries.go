package formats

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/winnow/winnow"
)

// Query is one row of a set of query files.
type Query struct {
	// ID is the row's id, or else its number from 0.
	ID     string
	Text   map[string]string
	Sparse map[string]winnow.Sparse
	Dense  map[string][]float32
	// Filter is the row's line of [Files.Filters], for [winnow.ParseFilter].
	Filter string
}

// Legs returns a leg of weight 1 for each field: dense ones, then sparse, then text, each in order of name.
func (q Query) Legs() []winnow.Leg {
	return slices.Concat(legs(q.Dense, winnow.DenseLeg), legs(q.Sparse, winnow.SparseLeg), legs(q.Text, winnow.TextLeg))
}

func legs[V any](byField map[string]V, leg func(string, V) winnow.Leg) (all []winnow.Leg) {
	for _, field := range slices.Sorted(maps.Keys(byField)) {
		all = append(all, leg(field, byField[field]))
	}
	return all
}

// ReadQueries reads files as [Open] does, with the file of queries as Docs. It also knows the
// columns qid, query_id, query and question, and ignores those that would be attributes.
func ReadQueries(files Files) ([]Query, error) {
	r, err := open(context.Background(), files, true)
	if err != nil {
		return nil, err
	}
	defer r.Close() //nolint:errcheck // it only reads
	var queries []Query
	for row := range r.Len() {
		doc, err := r.Next()
		if err != nil {
			return nil, err
		}
		queries = append(queries, r.copyAsQuery(doc, row))
	}
	if files.Filters == "" {
		return queries, nil
	}
	filters, err := readFilters(files.Filters, len(queries))
	if err != nil {
		return nil, err
	}
	if len(filters) != len(queries) {
		return nil, unequalCounts(r.paths[0], len(queries), files.Filters, len(filters))
	}
	for i, filter := range filters {
		queries[i].Filter = filter
	}
	return queries, nil
}

func (r *Reader) copyAsQuery(doc *winnow.Document, row int) Query {
	q := Query{ID: doc.ID, Text: maps.Clone(doc.Text), Sparse: maps.Clone(doc.Sparse), Dense: maps.Clone(doc.Dense)}
	if q.ID == "" {
		q.ID = strconv.Itoa(row)
	}
	for field, v := range q.Dense {
		q.Dense[field] = slices.Clone(v)
	}
	for field, v := range q.Sparse {
		q.Sparse[field] = winnow.Sparse{IDs: slices.Clone(v.IDs), Names: slices.Clone(v.Names), Weights: slices.Clone(v.Weights)}
	}
	if len(q.Text)+len(q.Sparse)+len(q.Dense) == 0 && r.docs != nil { // an empty query, which finds nothing
		q.Text[r.docs.fields[0].name] = ""
	}
	return q
}

// readFilters returns a file's lines, less the blank ones at its end that are past the number wanted.
func readFilters(path string, wanted int) ([]string, error) {
	var filters []string
	err := eachLine(path, func(line string) error {
		filters = append(filters, strings.TrimSpace(line))
		return nil
	})
	for len(filters) > wanted && filters[len(filters)-1] == "" {
		filters = filters[:len(filters)-1]
	}
	return filters, err
}
