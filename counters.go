package winnow

import (
	"sync/atomic"

	"github.com/winnow/winnow/internal/view"
)

// Counters are totals since Open, for export to metrics.
type Counters struct {
	Searches        int64 `json:"searches"`
	PartialSearches int64 `json:"partial_searches"`
	FailedSearches  int64 `json:"failed_searches"`
	BytesTouched    int64 `json:"bytes_touched"`
	Commits         int64 `json:"commits"`
	RowsPut         int64 `json:"rows_put"`
	RowsDeleted     int64 `json:"rows_deleted"`
	Merges          int64 `json:"merges"`
	FailedMerges    int64 `json:"failed_merges"`
	RowsMerged      int64 `json:"rows_merged"`
	BytesWritten    int64 `json:"bytes_written"`
	// WriteStalls counts the commits that waited for merges to catch up.
	WriteStalls int64 `json:"write_stalls"`
}

// Counters returns the totals since Open. It takes no lock.
func (ix *Index) Counters() Counters {
	written := &ix.table.Counters
	c := Counters{
		FailedSearches: ix.tallies.failed.Load(),
		Commits:        written.Commits.Load(), RowsPut: written.RowsPut.Load(), RowsDeleted: written.RowsDeleted.Load(),
		Merges: written.Merges.Load(), FailedMerges: written.FailedMerges.Load(), RowsMerged: written.RowsMerged.Load(),
		BytesWritten: written.BytesWritten.Load(), WriteStalls: written.WriteStalls.Load(),
	}
	for i := range ix.tallies.stripes {
		t := &ix.tallies.stripes[i]
		c.Searches += t.searches.Load()
		c.PartialSearches += t.partial.Load()
		c.BytesTouched += t.bytes.Load()
	}
	return c
}

// tallies counts searches in stripes, so that cores do not pass one cache line back and forth.
type tallies struct {
	stripes [32]tally
	handed  atomic.Uint32
	failed  atomic.Int64
}

type tally struct {
	_                        [view.CacheLine]byte
	searches, partial, bytes atomic.Int64
}

// next returns the stripe for a new searcher.
func (t *tallies) next() *tally { return &t.stripes[t.handed.Add(1)%uint32(len(t.stripes))] }

func (t *tally) count(result *Result) {
	t.searches.Add(1)
	t.bytes.Add(result.Stats.Bytes)
	if result.Partial {
		t.partial.Add(1)
	}
}
