package winnow_test

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/vfs/vfstest"
)

func TestDeleteAllThenUpsertOneID(t *testing.T) {
	t.Parallel()
	m, dir, ctx := seeded(1), t.TempDir(), t.Context()
	ix, o := openDir(t, dir, winnow.Options{}), oracle{}
	o.matches(t, ix, m, 50)
	must(t, ix.Put(ctx, m.documents(0, 50)...))
	got(ix.DeleteWhere(ctx, winnow.Exists("bucket")))(t)
	o.matches(t, ix, m, 50)
	must(t, errors.Join(ix.Compact(ctx), ix.Close()))
	ix = openDir(t, dir, winnow.Options{})
	o.matches(t, ix, m, 50)
	for range scaled(100) {
		versions := make([]winnow.Document, 1+m.IntN(20))
		for i := range versions {
			versions[i] = m.document(0)
		}
		must(t, ix.Put(ctx, versions...))
		o.put(versions...)
		o.matches(t, ix, m, 1)
	}
}

func folderBytes(dir string) (n int64) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // a merge may have removed it
			n += info.Size()
		}
	}
	return n
}

func TestRewritesAreReclaimedUnasked(t *testing.T) {
	t.Parallel()
	m, dir := seeded(2), t.TempDir()
	ix, docs := openDir(t, dir, winnow.Options{}), m.documents(0, scaled(2000))
	must(t, ix.Put(t.Context(), docs...))
	fresh := folderBytes(dir)
	for range 20 {
		m.Shuffle(len(docs), func(i, j int) { docs[i], docs[j] = docs[j], docs[i] })
		for chunk := range slices.Chunk(docs, len(docs)/3) {
			must(t, ix.Put(t.Context(), chunk...))
		}
	}
	eventually(t, func() bool { return folderBytes(dir) <= fresh*6/5 })
}

func TestOneRowCommitsKeepPartsBounded(t *testing.T) {
	t.Parallel()
	m := seeded(3)
	ix, o := closing(t, got(winnow.OpenMemory(winnow.Options{}))(t)), oracle{}
	n := scaled(2500)
	for _, doc := range m.documents(0, n) {
		must(t, ix.Put(t.Context(), doc))
		o.put(doc)
		if parts := got(ix.Info())(t).Parts; parts > 41 {
			t.Fatalf("%d parts", parts)
		}
	}
	must(t, ix.Settle(t.Context()))
	bulk, _ := build(t, unmerged, 1, m.documents(0, n))
	if info, want := got(ix.Info())(t), got(bulk.Info())(t); info.Parts > 4 || info.Regions < want.Regions/2 {
		t.Errorf("%d parts and %d regions; a bulk build has %d regions", info.Parts, info.Regions, want.Regions)
	}
	o.matches(t, ix, m, n)
}

// stuck is a log that holds up every merge at its last step, until it is closed.
type stuck chan struct{}

func (s stuck) Write(b []byte) (int, error) {
	<-s
	return len(b), nil
}

func TestWritersWaitForMerges(t *testing.T) {
	t.Parallel()
	log := make(stuck)
	ix := closing(t, got(winnow.OpenMemory(winnow.Options{Logger: slog.New(slog.NewTextHandler(log, nil))}))(t))
	const rows = 1000
	written := make(chan error)
	go func() {
		var err error
		for i := 0; i < rows && err == nil; i++ {
			err = ix.Put(t.Context(), textDoc(strconv.Itoa(i), "w1"))
		}
		written <- err
	}()
	eventually(t, func() bool { return ix.Counters().WriteStalls > 0 })
	if info, hits := got(ix.Info())(t), search(t, ix, ask{text: "w1"}.query()).Hits; info.Parts > 40 || len(hits) != 10 {
		t.Errorf("while writes wait there are %d parts and %d hits", info.Parts, len(hits))
	}
	close(log)
	must(t, <-written)
	if n := got(ix.Count(t.Context(), winnow.Filter{}))(t); n != rows {
		t.Errorf("%d documents", n)
	}
}

func TestFailedMergeIsReportedAndRetried(t *testing.T) {
	t.Parallel()
	m, files := seeded(8), vfstest.New()
	ix := got(winnow.OpenFS(files, unmerged))(t)
	must(t, errors.Join(ix.Put(t.Context(), m.documents(0, 5)...), ix.Put(t.Context(), m.documents(5, 10)...), ix.Close()))
	ix = closing(t, got(winnow.OpenFS(files, winnow.Options{Residency: winnow.Locked}))(t))
	files.FailAfter(0, true)
	if err := ix.Settle(t.Context()); !errors.Is(err, vfstest.ErrInjected) || ix.Counters().FailedMerges == 0 {
		t.Errorf("settling on a dead disk gave %v", err)
	}
	files.FailAfter(-1, false)
	must(t, ix.Settle(t.Context()))
	if info := got(ix.Info())(t); info.Parts != 1 || info.Rows != 10 {
		t.Errorf("%d rows in %d parts", info.Rows, info.Parts)
	}
}

func TestShrunkTableLosesItsRegions(t *testing.T) {
	t.Parallel()
	m := seeded(9)
	ix, o := build(t, winnow.Options{}, 1, m.documents(0, 3000))
	before := got(ix.Info())(t).Regions
	o.delete(t, ix, slices.Sorted(maps.Keys(o))[100:]...)
	must(t, ix.Settle(t.Context()))
	if after := got(ix.Info())(t).Regions; after >= before {
		t.Errorf("the regions went from %d to %d", before, after)
	}
	o.matches(t, ix, m, 3000)
}

func TestDriftRetrains(t *testing.T) {
	t.Parallel()
	m := seeded(4)
	cluster := func(first, n int) (docs []winnow.Document) {
		centre := m.around(make([]float32, dimension), 10)
		for i := range n {
			docs = append(docs, vectorDoc(first+i, m.around(centre, 1)))
		}
		return docs
	}
	dir := t.TempDir()
	models := func() (names []string) {
		for _, entry := range got(os.ReadDir(dir))(t) {
			if strings.HasSuffix(entry.Name(), ".model") {
				names = append(names, entry.Name())
			}
		}
		return names
	}
	ix := openDir(t, dir, winnow.Options{Dense: withMetric(winnow.L2).Dense})
	must(t, ix.Put(t.Context(), cluster(0, 3000)...))
	before := models()
	for chunk := range slices.Chunk(cluster(0, 1500), 500) {
		must(t, ix.Put(t.Context(), chunk...))
	}
	must(t, ix.Settle(t.Context()))
	if after := models(); len(after) != 1 || after[0] == before[0] {
		t.Errorf("the models went from %v to %v", before, after)
	}
}

func TestPartRowsStayUntilCompact(t *testing.T) {
	t.Parallel()
	m := seeded(5)
	ix, o := build(t, winnow.Options{}, 16, m.documents(0, 800))
	for i := range 20 {
		o.delete(t, ix, fmt.Sprint("d", i))
	}
	must(t, ix.Settle(t.Context()))
	if info := got(ix.Info())(t); info.Parts != 16 || info.Deleted >= 20 {
		t.Errorf("settled to %d parts with %d deleted rows", info.Parts, info.Deleted)
	}
	must(t, ix.Compact(t.Context()))
	if info := got(ix.Info())(t); info.Parts != 1 || info.Deleted != 0 {
		t.Errorf("compacted to %d parts with %d deleted rows", info.Parts, info.Deleted)
	}
	o.matches(t, ix, m, 800)
}

func TestPinnedPartsShareAJoint(t *testing.T) {
	t.Parallel()
	m, dir, o := seeded(10), t.TempDir(), oracle{}
	ix := openDir(t, dir, winnow.Options{})
	reader := openDir(t, dir, winnow.Options{ReadOnly: true, RefreshEvery: -1})
	put := func(from, to int) {
		b := ix.NewBatch(winnow.BatchOptions{PartRows: 500})
		for id := from; id < to; id++ {
			doc := m.document(id)
			if doc.Text, doc.Sparse = nil, nil; id%50 == 0 {
				doc.Dense = nil
			}
			must(t, b.Put(t.Context(), doc))
			o.put(doc)
		}
		got(b.Commit(t.Context()))(t)
	}
	last := ""
	expect := func(when string, joints int, fresh bool) {
		t.Helper()
		must(t, errors.Join(ix.Settle(t.Context()), ix.Verify(t.Context()), reader.Refresh()))
		names := got(filepath.Glob(filepath.Join(dir, "*.joint")))(t)
		if len(names) != joints || (strings.Join(names, " ") != last) != fresh {
			t.Fatalf("%s: the joints went from %s to %v", when, last, names)
		}
		last = strings.Join(names, " ")
		for _, from := range []searchable{ix, reader} {
			o.meets(t, from, func() ask { return ask{dense: m.vector(dimension)} })
		}
	}
	put(0, 3000)
	expect("one commit", 1, true)
	o.delete(t, ix, "d1", "d777", "d2999")
	expect("a few deletes", 1, false)
	put(3000, 3500)
	expect("another commit", 1, true)
	put(0, 500)
	expect("a part replaced", 1, true)
	must(t, ix.Compact(t.Context()))
	expect("compacted", 0, true)
}

func TestPinnedPartsShareASparseJoint(t *testing.T) {
	t.Parallel()
	m, dir, o := seeded(11), t.TempDir(), oracle{}
	ix := openDir(t, dir, winnow.Options{})
	reader := openDir(t, dir, winnow.Options{ReadOnly: true, RefreshEvery: -1})
	put := func(from, to, partRows int) {
		b := ix.NewBatch(winnow.BatchOptions{PartRows: partRows})
		for _, doc := range m.documents(from, to) {
			doc.Dense = nil
			must(t, b.Put(t.Context(), doc))
			o.put(doc)
		}
		got(b.Commit(t.Context()))(t)
	}
	expect := func(when string, joined bool) {
		t.Helper()
		must(t, errors.Join(ix.Settle(t.Context()), ix.Verify(t.Context()), reader.Refresh()))
		if info := got(reader.Info())(t); (info.Structures["sparse/joint"] > 0) != joined {
			t.Fatalf("%s: the index holds %v", when, info.Structures)
		}
		for range 20 {
			a := m.ask()
			a.dense, a.text = nil, m.text(3)
			o.agree(t, ix, a)
			o.agree(t, reader, a)
		}
		// Six parts of 400 rows have a region each, and their joint has one in all.
		if stats := search(t, ix, ask{text: m.text(3)}.query()).Stats; joined && stats.RegionsTotal >= stats.PartsTotal {
			t.Errorf("%s: %d parts were searched as %d regions", when, stats.PartsTotal, stats.RegionsTotal)
		}
	}
	put(0, 2400, 400)
	expect("one commit", true)
	o.delete(t, ix, "d1", "d777", "d2399")
	put(2400, 2450, 0)
	expect("deletes and a part beside it", true)
	put(0, 400, 400)
	expect("a part replaced", true)
	must(t, ix.Compact(t.Context()))
	expect("compacted", false)
}

func TestBatchLargerThanMemory(t *testing.T) {
	t.Parallel()
	m, dir := seeded(6), t.TempDir()
	ix, o := openDir(t, dir, winnow.Options{Merge: winnow.MergeOptions{Memory: 1 << 20}}), oracle{}
	docs, empty := m.documents(0, 12000), folderBytes(dir)
	for _, commit := range []bool{false, true} {
		b := ix.NewBatch(winnow.BatchOptions{})
		for _, doc := range append(docs, docs[:100]...) {
			must(t, b.Put(t.Context(), doc))
		}
		if folderBytes(dir) == empty || !o.holds(t, ix) {
			t.Fatal("the batch is all in memory, or is visible")
		}
		if !commit {
			b.Discard()
			eventually(t, func() bool { return folderBytes(dir) == empty })
		} else if done := got(b.Commit(t.Context()))(t); done.Put != 12100 || done.Replaced != 0 {
			t.Errorf("committed %+v", done)
		}
	}
	o.put(docs...)
	must(t, ix.Settle(t.Context()))
	o.matches(t, ix, m, len(docs))
}

func TestLargeValuesSpill(t *testing.T) {
	t.Parallel()
	m := seeded(7)
	docs := m.vectorDocs(600, func(int) []float32 { return m.vector(8192) })
	for i := range docs {
		docs[i].Stored = map[string]string{"note": strings.Repeat(docs[i].ID, 15000)}
	}
	ix, o := build(t, unmerged, 1, docs)
	if !o.holds(t, ix) {
		t.Error("stored fields changed")
	}
	o.agree(t, ix, ask{dense: docs[599].Dense["dense"]})
}

func TestGeneratedIDsNeverReplace(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	generate := func(want string, ids ...string) {
		t.Helper()
		ix := openDir(t, dir, winnow.Options{})
		b := ix.NewBatch(winnow.BatchOptions{PartRows: 2})
		for _, id := range ids {
			must(t, b.Put(t.Context(), textDoc(id, "w1")))
		}
		if done := got(b.Commit(t.Context()))(t); strings.Join(done.Generated, " ") != want || done.Replaced != 0 {
			t.Errorf("committed %+v, want the ids %s", done, want)
		}
		must(t, ix.Close())
	}
	generate("0 2 3", "", "", "", "1", "5")
	generate("4 6", "", "")
}

func TestConcurrentWriters(t *testing.T) {
	t.Parallel()
	ix := closing(t, got(winnow.OpenMemory(winnow.Options{}))(t))
	var writers sync.WaitGroup
	for w := range 4 {
		writers.Go(func() {
			m := seeded(uint64(w))
			for range 40 {
				unnamed := m.document(0)
				unnamed.ID = ""
				if err := errors.Join(ix.Put(t.Context(), m.documents(0, 5)...), ix.Put(t.Context(), unnamed)); err != nil {
					t.Error(err)
				}
			}
			if err := ix.Compact(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if n := got(ix.Count(t.Context(), winnow.Filter{}))(t); n != 5+4*40 {
		t.Errorf("%d documents", n)
	}

	first, second := ix.NewBatch(winnow.BatchOptions{}), ix.NewBatch(winnow.BatchOptions{})
	must(t, first.Put(t.Context(), winnow.Document{Dense: map[string][]float32{"new": {1, 2}}}))
	must(t, second.Put(t.Context(), winnow.Document{Dense: map[string][]float32{"new": {1, 2, 3}}}))
	got(first.Commit(t.Context()))(t)
	if _, err := second.Commit(t.Context()); !errors.Is(err, winnow.ErrInvalid) {
		t.Errorf("a second dimension gave %v", err)
	}
}

func TestCloseUnderLoad(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	ix := openDir(t, dir, winnow.Options{})
	must(t, ix.Put(t.Context(), seeded(0).documents(0, 300)...))
	q := ask{dense: seeded(1).vector(dimension)}.query()
	q.Fields = true
	var reused winnow.Result
	must(t, ix.Search(t.Context(), &q, &reused))
	kept := slices.Clone(reused.Hits)
	describe := func() (s string) {
		for _, hit := range kept {
			s += fmt.Sprint(hit.ID, hit.Stored, hit.Attrs)
		}
		return s
	}
	before := describe()

	var users sync.WaitGroup
	for user := range 6 {
		users.Go(func() {
			m, result := seeded(uint64(user)), &winnow.Result{}
			var err error
			for err == nil {
				switch user {
				case 0:
					err = ix.Put(t.Context(), m.documents(m.IntN(300), 300)...)
				case 1:
					err = errors.Join(ix.Compact(t.Context()), ix.Verify(t.Context()))
				case 2:
					err = ix.Search(t.Context(), new(m.ask().query()), &reused)
				default:
					if err = ix.Search(t.Context(), &q, result); err == nil && len(result.Hits) != 10 {
						err = errors.New(strconv.Itoa(len(result.Hits)) + " hits")
					}
				}
			}
			if !errors.Is(err, winnow.ErrClosed) {
				t.Errorf("user %d got %v", user, err)
			}
		})
	}
	eventually(t, func() bool { return ix.Counters().Merges >= 5 || t.Failed() })
	must(t, errors.Join(ix.Close(), ix.Close()))
	users.Wait()
	if after := describe(); after != before {
		t.Errorf("hits changed from %s to %s", before, after)
	}
	must(t, verify(t, dir))
}

// The batch overfills a part several times. Its vectors lie in clusters, put in turn.
func TestLargeBatchIsCutByNeighbourhood(t *testing.T) {
	t.Parallel()
	const clusters, n = 12, 38000
	m := seeded(16)
	centres := make([][]float32, clusters)
	for i := range centres {
		centres[i] = m.vector(8)
	}
	docs := m.vectorDocs(n, func(i int) []float32 { return m.around(centres[i%clusters], 0.1) })
	for i := range docs {
		if i%3 == 0 && i < n-500 {
			docs[i].Stored = map[string]string{"note": strings.Repeat(docs[i].ID, i%7)}
		}
		if i%50 == 0 {
			docs[i].Dense = nil
		}
	}
	ix, o := openDir(t, t.TempDir(), winnow.Options{Merge: winnow.MergeOptions{Memory: 6 << 20, Off: true}}), oracle{}
	b := ix.NewBatch(winnow.BatchOptions{})
	for i, doc := range slices.Concat(docs, docs[:200]) {
		if must(t, b.Put(t.Context(), doc)); i == n {
			b.Delete(docs[0].ID, docs[1].ID, docs[n-1].ID) // the second comes again
		}
	}
	got(b.Commit(t.Context()))(t)
	if o.put(docs[1 : n-1]...); !o.holds(t, ix) {
		t.Fatal("the index does not hold what was put")
	}
	spread := 0
	for _, centre := range centres {
		a, parts := ask{dense: m.around(centre, 0.1), k: 30}, map[int]bool{}
		o.agree(t, ix, a)
		result := search(t, ix, a.query())
		for _, hit := range result.Hits {
			parts[hit.Part] = true
		}
		if spread += len(parts); result.Stats.PartsTotal < 3 {
			t.Fatalf("the batch made only %d parts", result.Stats.PartsTotal)
		}
	}
	if spread > 2*clusters {
		t.Errorf("the hits of %d searches lay in %d parts in all", clusters, spread)
	}
}
