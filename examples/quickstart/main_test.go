package main

import (
	"context"
	"log"
)

func Example() {
	if err := run(context.Background(), "../corpus.jsonl", "why does bread rise"); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 5.81  Why bread rises
	// 2.55  Keeping a sourdough starter
	// 1.96  Baking soda and baking powder
}
