package winnow

import (
	"cmp"
	"context"
	"fmt"

	"github.com/winnow/winnow/internal/table"
)

// sharedAmong is how many queries must share a filter before it is evaluated once, whole. A lone
// query evaluates its filter only where it looks, which can be far less.
const sharedAmong = 8

// SearchBatch answers queries[i] in results[i] from one snapshot, on up to [Options.Workers] cores.
// A Filter value that many of them share is evaluated once. It returns the error of the first query
// that failed; the others are still answered.
func (r *reader) SearchBatch(ctx context.Context, queries []Query, results []Result) error {
	if len(queries) != len(results) {
		return table.Invalid("batch", "%d queries have %d results", len(queries), len(results))
	}
	fixed, err := r.Snapshot()
	if err != nil {
		return err
	}
	defer fixed.held.Drop()
	prepared, errs := prepareShared(queries), make([]error, len(queries))
	// Every query gets its own answer to a deadline, so the split itself is never cancelled.
	_ = r.crew.Split(context.Background(), "", len(queries), 1, func(_, i, _ int) {
		q := queries[i]
		q.Filter = cmp.Or(prepared[q.Filter], q.Filter)
		if err := fixed.Search(ctx, &q, &results[i]); err != nil {
			errs[i] = fmt.Errorf("query %d: %w", i, err)
		}
	})
	return cmp.Or(errs...)
}

func prepareShared(queries []Query) map[Filter]Filter {
	uses, prepared := map[Filter]int{}, map[Filter]Filter{}
	for i := range queries {
		f := queries[i].Filter
		if uses[f]++; uses[f] == sharedAmong {
			prepared[f] = f.Prepare()
		}
	}
	return prepared
}
