// Package impact stores the rows of one basis type in one part, twice: by row, exactly as given,
// for scores, fetches and merges; and by element, as posting blocks of impacts rounded up, for bounds.
//
// A Builder stages rows, Write turns builders and open parts into a new part's sections, and Open
// reads them. Package blockmax searches them. docs/sparse.md gives the layout.
package impact

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/winnow/winnow/internal/view"
)

const (
	// MaxRows is the most rows in a part: a row and its impact share 32 bits while a part is built.
	MaxRows = 1 << 24
	// MaxName is the most bytes in an element's name.
	MaxName = 1<<15 - 1
	// maxRowElements is the most elements in a row.
	maxRowElements = 1<<24 - 1
)

// ErrInvalid is wrapped by every error about a row, query or setting that the caller gave.
var ErrInvalid = errors.New("invalid sparse input")

// Invalid returns an error that wraps ErrInvalid.
func Invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// Kind says how a basis type names its elements and what it stores for them.
type Kind uint8

// The kinds.
const (
	ByID   Kind = iota + 1 // weights, of elements named by uint32
	ByName                 // weights, of elements named by string
	Text                   // term frequencies, scored by BM25
)

// Basis describes a basis type.
type Basis struct {
	Kind Kind
	BM25 BM25 // for Text only
}

// Vector is a row or a query. Its elements are IDs or else Names, in any order; repeats add up,
// and a zero weight is the same as none. Nil Weights gives every element a weight of one.
type Vector struct {
	IDs     []uint32
	Names   []string
	Weights []float32
}

// Len returns the number of elements, repeats included.
func (v *Vector) Len() int { return len(v.IDs) + len(v.Names) }

// Weight returns the weight of element i.
func (v *Vector) Weight(i int) float32 {
	if v.Weights == nil {
		return 1
	}
	return v.Weights[i]
}

// Key returns the bytes by which parts know element i. They alias v.
func (v *Vector) Key(i int) []byte {
	if len(v.IDs) > 0 {
		return view.Bytes(v.IDs[i : i+1])
	}
	return view.StringBytes(v.Names[i])
}

// Check reports why a basis type of the given kind cannot take v, if it cannot.
func (v *Vector) Check(kind Kind) error {
	switch {
	case kind == ByID && len(v.Names) > 0:
		return Invalid("elements are named by string, but this basis type names them by number")
	case kind != ByID && len(v.IDs) > 0:
		return Invalid("elements are named by number, but this basis type names them by string")
	case v.Weights != nil && len(v.Weights) != v.Len():
		return Invalid("%d elements but %d weights", v.Len(), len(v.Weights))
	case v.Len() > maxRowElements:
		return Invalid("%d elements, over the limit of %d", v.Len(), maxRowElements)
	}
	for _, name := range v.Names {
		if len(name) > MaxName {
			return Invalid("element %.40q... has %d bytes, over the limit of %d", name, len(name), MaxName)
		}
	}
	for i, weight := range v.Weights {
		if weight < 0 {
			return Invalid("element %s has the negative weight %v", v.describe(i), weight)
		} else if !(weight <= math.MaxFloat32) {
			return Invalid("element %s has the weight %v, which is not finite", v.describe(i), weight)
		}
	}
	return nil
}

func (v *Vector) describe(i int) string {
	if len(v.IDs) > 0 {
		return fmt.Sprint(v.IDs[i])
	}
	return fmt.Sprintf("%.80q", v.Names[i])
}

var le = binary.LittleEndian
