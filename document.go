package winnow

// Document is what an index holds. Put copies it, so its maps and slices can be reused at once.
//
// Text, Sparse and Dense share one set of field names, and a field keeps the kind it was first given.
type Document struct {
	// ID names the document; putting an id again replaces the whole document. An empty ID takes
	// the next unused value, in decimal, of a counter kept in the index.
	ID string
	// Text is analysed and scored with BM25. It is not kept: put in Stored what you want back.
	Text map[string]string
	// Sparse holds weighted elements, such as a learned sparse model's output, by basis type.
	Sparse map[string]Sparse
	// Dense holds vectors by field. All vectors of a field have one dimension.
	Dense map[string][]float32
	// Attrs holds the attributes that filters and grouping read.
	Attrs map[string]Value
	// Stored is returned with hits and by Get, and is not searched.
	Stored map[string]string
}

// Sparse is a sparse vector. Its elements are named by IDs or by Names, in any order; the weights
// of a repeated element are added. Weights must be finite and not negative, and nil gives each element 1.
type Sparse struct {
	IDs     []uint32
	Names   []string
	Weights []float32
}
