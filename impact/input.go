package impact

import (
	"github.com/winnow/winnow/internal/rows"
	"github.com/winnow/winnow/internal/view"
)

// input is the rows of a new part, read from several sources under one numbering of their elements.
type input struct {
	sources []Source
	order   []rows.Ref
	codes   [][]uint32 // for each source, the joint code of each of its codes
	keys    [][]byte   // by joint code
}

func join(sources []Source, order []rows.Ref) (*input, error) {
	if len(order) > MaxRows {
		return nil, Invalid("%d rows in one part, over the limit of %d", len(order), MaxRows)
	}
	in := &input{sources: make([]Source, len(sources)), order: order, codes: make([][]uint32, len(sources))}
	joint := map[string]uint32{}
	for i, source := range sources {
		if source == nil || source == (*Part)(nil) || source == (*Builder)(nil) {
			continue
		}
		in.sources[i], in.codes[i] = source, make([]uint32, source.elements())
		for code := range in.codes[i] {
			key := source.key(uint32(code))
			known, ok := joint[view.String(key)]
			if !ok {
				known, in.keys = uint32(len(in.keys)), append(in.keys, key)
				if i < len(sources)-1 {
					joint[view.String(key)] = known
				}
			}
			in.codes[i][code] = known
		}
	}
	return in, nil
}

// row returns the entries of the new part's row, and the table that gives their joint codes.
func (in *input) row(row int, scratch *[]entry) ([]entry, []uint32) {
	ref := in.order[row]
	source := in.sources[ref.Part]
	if source == nil || int(ref.Row) >= source.Rows() {
		return nil, nil
	}
	return source.entries(ref.Row, scratch), in.codes[ref.Part]
}

// renumber gives each joint code c the new code to[c].
func (in *input) renumber(to []uint32) {
	for _, codes := range in.codes {
		for i, code := range codes {
			codes[i] = to[code]
		}
	}
}
