//nolint:errcheck // the examples defer Close as callers do
package winnow_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/winnow/winnow"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	ix, err := winnow.OpenMemory(winnow.Options{}) // or winnow.Open(dir, winnow.Options{})
	check(err)
	defer ix.Close()

	check(ix.Put(ctx,
		winnow.Document{ID: "bread", Text: map[string]string{"text": "Yeast makes dough rise"}},
		winnow.Document{ID: "tides", Text: map[string]string{"text": "The sea rises with the moon"}},
	))

	var result winnow.Result
	query := winnow.Query{Legs: []winnow.Leg{winnow.TextLeg("text", "rising dough")}}
	check(ix.Search(ctx, &query, &result))
	for _, hit := range result.Hits {
		fmt.Printf("%s %.2f\n", hit.ID, hit.Score)
	}
	// Output:
	// bread 0.85
	// tides 0.19
}

// pantry returns a small index for the examples.
func pantry() (context.Context, *winnow.Index) {
	ctx := context.Background()
	ix, err := winnow.OpenMemory(winnow.Options{})
	check(err)
	for i, title := range []string{"rye bread", "white bread", "bread pudding", "rice pudding"} {
		check(ix.Put(ctx, winnow.Document{
			ID:     strings.ReplaceAll(title, " ", "-"),
			Text:   map[string]string{"text": title},
			Dense:  map[string][]float32{"dense": {float32(3 - i), float32(i)}},
			Attrs:  map[string]winnow.Value{"price": winnow.Int(int64(2 + i)), "shelf": winnow.Int(int64(i / 2))},
			Stored: map[string]string{"title": title},
		}))
	}
	return ctx, ix
}

func ExampleOpen() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "winnow")
	check(err)
	defer os.RemoveAll(dir)

	ix, err := winnow.Open(dir, winnow.Options{
		Dense: map[string]winnow.DenseOptions{"image": {Metric: winnow.L2, Float16: true}},
		Text:  &winnow.TextSettings{Language: "german"},
	})
	check(err)
	defer ix.Close()

	check(ix.Put(ctx, winnow.Document{
		ID:     "cat-7",
		Text:   map[string]string{"title": "Katzen", "body": "Eine Katze schläft viel."},
		Sparse: map[string]winnow.Sparse{"tags": {Names: []string{"pet", "sleep"}, Weights: []float32{1, 0.4}}},
		Dense:  map[string][]float32{"image": {0.5, 0.25, 1}},
		Attrs:  map[string]winnow.Value{"year": winnow.Int(2024)},
		Stored: map[string]string{"url": "/cats/7"},
	}))

	doc, err := ix.Get(ctx, "cat-7")
	check(err)
	fmt.Println(doc.Stored["url"], doc.Attrs["year"], doc.Dense["image"])

	_, err = winnow.Open(dir, winnow.Options{})
	fmt.Println(errors.Is(err, winnow.ErrLocked))
	// Output:
	// /cats/7 2024 [0.5 0.25 1]
	// true
}

func ExampleIndex_Search() {
	ctx, ix := pantry()
	defer ix.Close()

	query := winnow.Query{
		Legs: []winnow.Leg{
			winnow.DenseLeg("dense", []float32{0, 1}),
			winnow.TextLeg("text", "bread").Weighted(0.5),
		},
		K:      2,
		Filter: winnow.Lt("price", 5),
		Fields: true,
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var result winnow.Result
	check(ix.Search(ctx, &query, &result))
	for _, hit := range result.Hits {
		fmt.Printf("%s %.2f %.2f\n", hit.Stored["title"], hit.Score, hit.Legs)
	}
	// Output:
	// bread pudding 1.07 [0.89 0.36]
	// white bread 0.63 [0.45 0.36]
}

func ExampleIndex_SearchBatch() {
	ctx, ix := pantry()
	defer ix.Close()

	queries := []winnow.Query{
		{Legs: []winnow.Leg{winnow.TextLeg("text", "rye")}},
		{Legs: []winnow.Leg{winnow.TextLeg("text", "rice")}},
	}
	results := make([]winnow.Result, len(queries))
	check(ix.SearchBatch(ctx, queries, results))
	fmt.Println(results[0].Hits[0].ID, results[1].Hits[0].ID)
	// Output: rye-bread rice-pudding
}

func ExampleBatch() {
	ctx, ix := pantry()
	defer ix.Close()

	batch := ix.NewBatch(winnow.BatchOptions{})
	defer batch.Discard()
	batch.DeleteWhere(winnow.Eq("shelf", 0))
	for _, title := range []string{"sourdough", "soda bread"} {
		check(batch.Put(ctx, winnow.Document{Text: map[string]string{"text": title}}))
	}
	done, err := batch.Commit(ctx)
	check(err)
	fmt.Println(done.Put, done.Deleted, done.Generated)
	// Output: 2 2 [0 1]
}

func ExampleCursor() {
	ctx, ix := pantry()
	defer ix.Close()

	query := winnow.Query{Legs: []winnow.Leg{winnow.TextLeg("text", "bread")}, K: 2}
	var result winnow.Result
	for page := 1; page == 1 || !query.After.IsZero(); page++ {
		check(ix.Search(ctx, &query, &result))
		for _, hit := range result.Hits {
			fmt.Println(page, hit.ID)
		}
		query.After = result.Next
	}
	// Output:
	// 1 bread-pudding
	// 1 rye-bread
	// 2 white-bread
}

func ExampleQuery_grouped() {
	ctx, ix := pantry()
	defer ix.Close()

	query := winnow.Query{
		Legs:      []winnow.Leg{winnow.DenseLeg("dense", []float32{1, 0})},
		GroupBy:   "shelf",
		MinScore:  new(0.1),
		Authorize: func(id string) bool { return id != "rye-bread" },
	}
	var result winnow.Result
	check(ix.Search(ctx, &query, &result))
	for _, hit := range result.Hits {
		fmt.Println(hit.ID)
	}
	// Output:
	// white-bread
	// bread-pudding
}

func ExampleRankFusion() {
	ctx, ix := pantry()
	defer ix.Close()

	query := winnow.Query{
		Legs:       []winnow.Leg{winnow.TextLeg("text", "pudding"), winnow.DenseLeg("dense", []float32{1, 2})},
		RankFusion: &winnow.RankFusion{},
	}
	var result winnow.Result
	check(ix.Search(ctx, &query, &result))
	fmt.Printf("%s %.4f\n", result.Hits[0].ID, result.Hits[0].Score)
	// Output: bread-pudding 0.0328
}

func ExampleIndex_Tenant() {
	ctx, ix := pantry()
	defer ix.Close()

	acme := ix.Tenant("acme")
	check(acme.Put(ctx, winnow.Document{ID: "acme/1", Text: map[string]string{"text": "bread knife"}}))
	n, err := acme.Count(ctx, winnow.Filter{})
	check(err)
	_, err = acme.Get(ctx, "rye-bread")
	fmt.Println(n, errors.Is(err, winnow.ErrNotFound))
	// Output: 1 true
}

func ExampleSnapshot() {
	ctx, ix := pantry()
	defer ix.Close()

	snapshot, err := ix.Snapshot()
	check(err)
	defer snapshot.Close()
	_, err = ix.Delete(ctx, "rye-bread")
	check(err)
	then, _ := snapshot.Count(ctx, winnow.Filter{})
	now, _ := ix.Count(ctx, winnow.Filter{})
	fmt.Println(then, now)
	// Output: 4 3
}

func ExampleIndex_Backup() {
	ctx, ix := pantry()
	defer ix.Close()
	parent, err := os.MkdirTemp("", "winnow")
	check(err)
	defer os.RemoveAll(parent)

	dir := filepath.Join(parent, "backup")
	check(ix.Backup(ctx, dir))
	backup, err := winnow.Open(dir, winnow.Options{ReadOnly: true})
	check(err)
	defer backup.Close()
	fmt.Println(backup.Verify(ctx))
	// Output: <nil>
}

func ExampleIndex_Compact() {
	ctx, ix := pantry()
	defer ix.Close()

	check(ix.Compact(ctx))
	info, err := ix.Info()
	check(err)
	fmt.Println(info.Rows, info.Parts, ix.Counters().Commits)
	// Output: 4 1 4
}

func ExampleMergeHits() {
	ctx, east := pantry()
	defer east.Close()
	west, err := winnow.OpenMemory(winnow.Options{})
	check(err)
	defer west.Close()
	check(west.Put(ctx, winnow.Document{ID: "rye", Text: map[string]string{"text": "rye"}}))
	shards := []*winnow.Index{east, west}

	query := winnow.Query{Legs: []winnow.Leg{winnow.TextLeg("text", "rye bread")}, K: 2, Statistics: winnow.Statistics{}}
	for _, shard := range shards {
		statistics, err := shard.Statistics(ctx, query.Legs...)
		check(err)
		query.Statistics.Add(statistics)
	}
	var hits []winnow.Hit
	var result winnow.Result
	for _, shard := range shards {
		check(shard.Search(ctx, &query, &result))
		if hits = winnow.MergeHits(query.K, hits, result.Hits); len(hits) == query.K {
			query.MinScore = new(hits[query.K-1].Score) // later shards need only match this
		}
	}
	fmt.Println(hits[0].ID, hits[1].ID)
	// Output: rye-bread rye
}

// codes is an analyzer that splits part numbers at their dashes.
type codes struct{}

func (codes) Name() string { return "codes/1" }

func (codes) Analyze(text string, emit func(term []byte)) {
	for piece := range strings.SplitSeq(text, "-") {
		emit([]byte(piece))
	}
}

func ExampleAnalyzer() {
	ctx := context.Background()
	ix, err := winnow.OpenMemory(winnow.Options{Analyzer: codes{}})
	check(err)
	defer ix.Close()
	check(ix.Put(ctx, winnow.Document{ID: "bolt", Text: map[string]string{"code": "M8-A2-40"}}))

	var result winnow.Result
	check(ix.Search(ctx, &winnow.Query{Legs: []winnow.Leg{winnow.TextLeg("code", "A2")}}, &result))
	fmt.Println(result.Hits[0].ID)
	// Output: bolt
}
