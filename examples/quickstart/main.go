// Quickstart indexes the example corpus in memory and searches it. From the repository's root:
//
//	go run ./examples/quickstart "why does bread rise"
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/formats"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: quickstart WORDS")
	}
	if err := run(context.Background(), "examples/corpus.jsonl", strings.Join(os.Args[1:], " ")); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, corpus, words string) (err error) {
	ix, err := winnow.OpenMemory(winnow.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ix.Close()) }()
	if err := load(ctx, ix, corpus); err != nil {
		return err
	}

	query := winnow.Query{Legs: []winnow.Leg{winnow.TextLeg("text", words)}, K: 3, Fields: true}
	var result winnow.Result
	if err := ix.Search(ctx, &query, &result); err != nil {
		return err
	}
	for _, hit := range result.Hits {
		fmt.Printf("%.2f  %s\n", hit.Score, hit.Stored["title"])
	}
	return nil
}

// load puts every document of a file in one commit.
func load(ctx context.Context, ix *winnow.Index, path string) error {
	reader, err := formats.Open(ctx, formats.Files{Docs: path})
	if err != nil {
		return err
	}
	defer reader.Close() //nolint:errcheck // it only reads
	batch := ix.NewBatch(winnow.BatchOptions{})
	defer batch.Discard()
	for range reader.Len() {
		doc, err := reader.Next()
		if err != nil {
			return err
		}
		if err := batch.Put(ctx, *doc); err != nil {
			return fmt.Errorf("%s: %w", reader.Where(), err)
		}
	}
	_, err = batch.Commit(ctx)
	return err
}
