//go:build unix

package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/blevesearch/bleve/v2"
	"github.com/blevesearch/bleve/v2/analysis/lang/en"
	"github.com/coder/hnsw"
	"github.com/philippgille/chromem-go"
	"github.com/viterin/vek/vek32"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/bench"
)

// goPeers are what a Go program could link in without cgo.
var goPeers = []peer{
	{name: "bleve", serves: servesText, index: "text.bleve", build: buildBleve, open: openBleve},
	{name: "coder-hnsw", serves: servesDense, index: "coder-hnsw.index", build: buildCoder, open: openCoder, growth: 3},
	{name: "chromem-go", serves: servesDense, open: openChromem},
	{name: "vek-scan", serves: servesDense, open: openScan},
}

// inProcess makes an engine of a search for one leg.
func inProcess(ctx context.Context, t task, search func(leg bench.Leg, effort int) ([]bench.Hit, error)) engine {
	return engine{
		pass: func(effort int) bench.Pass {
			return bench.PassOf(func(q int) (bench.Sample, error) {
				start := time.Now()
				hits, err := search(t.Queries[q].Legs[0], effort)
				return bench.Sample{Took: time.Since(start), Hits: hits}, cmp.Or(err, ctx.Err())
			})
		},
		close: func() error { return nil },
	}
}

// eachUnit yields a new copy of each row, of unit length.
func eachUnit(ctx context.Context, t task, yield func(row int, vector []float32) error) error {
	return t.Corpus.Documents(ctx, func(row int, doc winnow.Document) error {
		vector := doc.Dense[t.Queries[0].Legs[0].Field]
		return yield(row, vek32.DivNumber(vector, vek32.Norm(vector)))
	})
}

// buildBleve indexes only what ranking by BM25 needs: no positions, stored text or doc values.
func buildBleve(ctx context.Context, t task, path string) error {
	name, field := t.Queries[0].Legs[0].Field, bleve.NewTextFieldMapping()
	field.Analyzer, field.Store, field.IncludeInAll, field.IncludeTermVectors, field.DocValues = en.AnalyzerName, false, false, false, false
	mapping := bleve.NewIndexMapping()
	mapping.ScoringModel = "bm25"
	mapping.DefaultMapping.AddFieldMappingsAt(name, field)
	index, err := bleve.New(path, mapping)
	if err != nil {
		return err
	}
	const batchRows = 10_000
	batch := index.NewBatch()
	err = t.Corpus.Documents(ctx, func(row int, doc winnow.Document) error {
		err := batch.Index(doc.ID, map[string]any{name: doc.Text[name]})
		if err == nil && row%batchRows == batchRows-1 {
			err, batch = index.Batch(batch), index.NewBatch()
		}
		return err
	})
	return errors.Join(err, index.Batch(batch), index.Close())
}

func openBleve(ctx context.Context, t task, path string) (engine, error) {
	index, err := bleve.OpenUsing(path, map[string]any{"read_only": true})
	if err != nil {
		return engine{}, err
	}
	e := inProcess(ctx, t, func(leg bench.Leg, _ int) (hits []bench.Hit, err error) {
		query := bleve.NewMatchQuery(leg.Text)
		query.SetField(leg.Field)
		result, err := index.Search(bleve.NewSearchRequestOptions(query, k, 0, false))
		for i := 0; err == nil && i < len(result.Hits); i++ {
			hits = append(hits, bench.Hit{Score: result.Hits[i].Score})
			hits[i].Row, err = strconv.Atoi(result.Hits[i].ID)
		}
		return hits, err
	})
	e.close = index.Close
	return e, nil
}

func buildCoder(ctx context.Context, t task, path string) error {
	graph := hnsw.NewGraph[int]()
	graph.Rng = rand.New(rand.NewSource(1))
	err := eachUnit(ctx, t, func(row int, vector []float32) error {
		graph.Add(hnsw.MakeNode(row, vector))
		return nil
	})
	if err != nil {
		return err
	}
	return (&hnsw.SavedGraph[int]{Graph: graph, Path: path}).Save()
}

// openCoder asks for as many hits as the effort and keeps the best, since the library's walk ends
// once it has the hits asked for and a step finds nothing nearer, whatever EfSearch is.
func openCoder(ctx context.Context, t task, path string) (engine, error) {
	file, err := os.Open(path)
	if err != nil {
		return engine{}, err
	}
	graph := hnsw.NewGraph[int]()
	err = errors.Join(graph.Import(bufio.NewReader(file)), file.Close())
	return inProcess(ctx, t, func(leg bench.Leg, effort int) (hits []bench.Hit, _ error) {
		graph.EfSearch = max(effort, 2*k)
		for _, node := range graph.Search(leg.Dense, effort) {
			hits = keepBest(hits, node.Key, vek32.Dot(leg.Dense, node.Value))
		}
		return hits, nil
	}), err
}

func openChromem(ctx context.Context, t task, _ string) (engine, error) {
	collection, err := chromem.NewDB().CreateCollection(t.Name, nil, func(context.Context, string) ([]float32, error) {
		return nil, errors.New("every vector is supplied") // its default would call a web service
	})
	if err != nil {
		return engine{}, err
	}
	err = eachUnit(ctx, t, func(row int, vector []float32) error {
		return collection.AddDocument(ctx, chromem.Document{ID: strconv.Itoa(row), Embedding: vector})
	})
	if err != nil {
		return engine{}, err
	}
	e := inProcess(ctx, t, func(leg bench.Leg, _ int) ([]bench.Hit, error) {
		found, err := collection.QueryEmbedding(ctx, leg.Dense, min(k, collection.Count()), nil, nil)
		hits := make([]bench.Hit, len(found))
		for i := 0; err == nil && i < len(found); i++ {
			hits[i].Score = math.NaN()
			hits[i].Row, err = strconv.Atoi(found[i].ID)
		}
		return hits, err
	})
	threads := runtime.GOMAXPROCS(1) // it would spread one query over every core
	e.close = func() error { runtime.GOMAXPROCS(threads); return nil }
	return e, nil
}

func openScan(ctx context.Context, t task, _ string) (engine, error) {
	dimension := len(t.Queries[0].Legs[0].Dense)
	rows := make([]float32, 0, t.Corpus.Rows*dimension)
	err := eachUnit(ctx, t, func(_ int, vector []float32) error {
		rows = append(rows, vector...)
		return nil
	})
	return inProcess(ctx, t, func(leg bench.Leg, _ int) (hits []bench.Hit, _ error) {
		floor := float32(math.Inf(-1))
		for row := range t.Corpus.Rows {
			if score := vek32.Dot(leg.Dense, rows[row*dimension:][:dimension]); score > floor {
				if hits = keepBest(hits, row, score); len(hits) == k {
					floor = float32(hits[k-1].Score)
				}
			}
		}
		return hits, nil
	}), err
}

// keepBest inserts a hit among the best k, which are in falling order.
func keepBest(hits []bench.Hit, row int, score float32) []bench.Hit {
	at, _ := slices.BinarySearchFunc(hits, float64(score), func(h bench.Hit, score float64) int { return cmp.Compare(score, h.Score) })
	hits = slices.Insert(hits, at, bench.Hit{Row: row, Score: float64(score)})
	return hits[:min(k, len(hits))]
}
