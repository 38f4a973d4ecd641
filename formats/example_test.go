package formats_test

import (
	"context"
	"fmt"
	"log"

	"github.com/winnow/winnow/formats"
)

func ExampleOpen() {
	reader, err := formats.Open(context.Background(), formats.Files{
		Docs:    "../examples/corpus.jsonl",
		Columns: formats.Columns{Skip: []string{"tags"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close() //nolint:errcheck // it only reads
	for range reader.Len() {
		doc, err := reader.Next()
		if err != nil {
			log.Fatal(err)
		}
		if doc.ID == "tides" {
			fmt.Println(doc.Stored["title"], doc.Attrs)
		}
	}
	fmt.Println(reader.Roles())
	// Output:
	// What causes tides map[topic:sea year:2020]
	// "id" (id), "title" (text), "text" (text), "topic" (string attribute), "year" (number attribute)
}

func ExampleReadQueries() {
	queries, err := formats.ReadQueries(formats.Files{Docs: "../examples/queries.tsv"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(queries[0].ID, queries[0].Text["text"], len(queries[0].Legs()))
	// Output: 1 why does bread rise 1
}

func ExampleReadJudgements() {
	grades, err := formats.ReadJudgements("../examples/qrels.txt")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(grades["1"])
	// Output: map[bread:2 soda:1 sourdough:1]
}
