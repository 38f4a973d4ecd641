package kernels_test

import (
	"fmt"

	"github.com/winnow/winnow/kernels"
)

func Example() {
	query := []float32{1, 0, 2}
	rows := []float32{
		1, 1, 1,
		0, 5, 0,
		2, 0, 3,
	}
	scores := make([]float32, 3)
	kernels.Dots(query, rows, scores)

	passed := make([]uint32, len(scores))
	passed = passed[:kernels.Select(scores, 3, passed)]
	fmt.Println(scores, passed, kernels.ArgMax(scores))
	// Output: [3 0 8] [0 2] 2
}

func ExamplePanel() {
	ones, first := make([]int8, 64), make([]int8, 64)
	for d := range ones {
		ones[d] = 1
	}
	first[0] = -3

	var panel kernels.Panel
	panel.Reset(64)
	panel.Add(ones, 0.5, 0)
	panel.Add(first, 1, 10)

	products := make([]float32, panel.Len())
	panel.Products(ones, []float32{1}, products)
	fmt.Println(products)
	// Output: [32 7]
}
