package winnow_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/winnow/winnow"
)

// matches checks ix against the oracle by count, by fetch and by search.
func (o oracle) matches(t testing.TB, ix searchable, m maker, ids int) {
	t.Helper()
	if n := got(ix.Count(t.Context(), winnow.Filter{}))(t); n != len(o) {
		t.Fatalf("%d documents, want %d", n, len(o))
	}
	for range 5 {
		id := "d" + strconv.Itoa(m.IntN(ids))
		doc, err := ix.Get(t.Context(), id)
		want, live := o[id]
		if !live && errors.Is(err, winnow.ErrNotFound) {
			continue
		}
		must(t, err)
		sparse, wantSparse := doc.Sparse["sparse"], want.Sparse["sparse"]
		if !maps.Equal(doc.Stored, want.Stored) || fmt.Sprint(doc.Attrs) != fmt.Sprint(want.Attrs) ||
			!slices.Equal(doc.Dense["dense"], want.Dense["dense"]) || len(sparse.IDs) != len(wantSparse.IDs) ||
			!near(sparseProduct(sparse, wantSparse), sparseProduct(wantSparse, wantSparse)) {
			t.Fatalf("fetched %+v, want %+v", doc, want)
		}
	}
	for range 3 {
		a := m.ask()
		o.agree(t, ix, a)
		o.recall(t, ix, a, a.query())
	}
}

// randomBatch commits a random series of puts and deletes, to ix and to the oracle.
func (o oracle) randomBatch(t *testing.T, ix *winnow.Index, m maker, ids int) {
	b := ix.NewBatch(winnow.BatchOptions{PartRows: []int{0, 0, 0, 0, 0, 150}[m.IntN(6)]})
	after := maps.Clone(o)
	for range []int{1, 3, 40, 400}[m.IntN(4)] {
		doc := m.document(m.IntN(ids))
		switch dice := m.IntN(200); {
		case dice == 0:
			gone := m.Int64N(100)
			b.DeleteWhere(winnow.Between("bucket", gone, gone+5))
			maps.DeleteFunc(after, func(_ string, doc winnow.Document) bool { return bucket(doc) >= gone && bucket(doc) <= gone+5 })
		case dice < 30:
			b.Delete(doc.ID)
			delete(after, doc.ID)
		case dice < 35:
			doc.Sparse["other"] = winnow.Sparse{IDs: []uint32{1}, Weights: []float32{-1}}
			if err := b.Put(t.Context(), doc); !errors.Is(err, winnow.ErrInvalid) {
				t.Fatalf("a negative weight gave %v", err)
			}
		default:
			if dice < 45 {
				doc.Dense, doc.Stored = nil, nil
			}
			must(t, b.Put(t.Context(), doc))
			after.put(doc)
		}
	}
	if m.IntN(10) == 0 {
		b.Discard()
		return
	}
	got(b.Commit(t.Context()))(t)
	clear(o)
	maps.Copy(o, after)
}

func TestRandomHistoryMatchesOracle(t *testing.T) {
	t.Parallel()
	const ids = 2500
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m, dir, o := seeded(seed), t.TempDir(), oracle{}
			options := winnow.Options{Residency: []winnow.Residency{winnow.FirstUse, winnow.Preload, winnow.OnDemand}[seed]}
			if seed == 1 {
				options.Merge.Memory = 1 << 20
			}
			ix := openDir(t, dir, options)
			first := m.documents(0, 20)
			must(t, ix.Put(t.Context(), first...))
			o.put(first...)
			follower := openDir(t, dir, winnow.Options{ReadOnly: true, RefreshEvery: -1})
			snapshot, then := got(ix.Snapshot())(t), maps.Clone(o)
			for range scaled(100) {
				switch m.IntN(20) {
				case 0:
					must(t, ix.Compact(t.Context()))
				case 1:
					must(t, ix.Close())
					ix = openDir(t, dir, options)
				case 2:
					then.matches(t, snapshot, m, ids)
					must(t, snapshot.Close())
					snapshot, then = got(ix.Snapshot())(t), maps.Clone(o)
				case 3, 4:
					must(t, follower.Refresh())
					o.matches(t, follower, m, ids)
				case 5:
					must(t, ix.Settle(t.Context()))
				default:
					o.randomBatch(t, ix, m, ids)
				}
				o.matches(t, ix, m, ids)
			}
			must(t, errors.Join(snapshot.Close(), ix.Verify(t.Context())))
			if failed := ix.Counters().FailedMerges; failed > 0 {
				t.Errorf("%d merges failed", failed)
			}
		})
	}
}
