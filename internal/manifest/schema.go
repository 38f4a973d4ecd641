package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/winnow/winnow/dense"
	"github.com/winnow/winnow/impact"
	"github.com/winnow/winnow/internal/filter"
	"github.com/winnow/winnow/internal/text"
)

const (
	// maxFields caps an index's fields, since each costs every row a few bytes.
	maxFields    = 1024
	maxNameBytes = 1024
)

// Kind is what a field holds.
type Kind string

// The kinds.
const (
	Text   Kind = "text"
	Sparse Kind = "sparse"
	Dense  Kind = "dense"
)

// Field is what is fixed about a searchable field.
type Field struct {
	Kind Kind `json:"kind"`
	// Basis describes a text or sparse field.
	Basis impact.Basis `json:"basis,omitzero"`
	// Open marks a sparse field that has held only empty vectors, so its Basis is yet to be seen.
	Open bool `json:"open,omitempty"`
	// Spec describes a dense field.
	Spec dense.Spec `json:"spec,omitzero"`
}

func (f Field) String() string {
	switch {
	case f.Kind == Dense:
		return fmt.Sprintf("dense vectors of %d dimensions", f.Spec.Dimension)
	case f.Kind == Text:
		return "text"
	case f.Open:
		return "sparse vectors"
	case f.Basis.Kind == impact.ByName:
		return "sparse vectors with named elements"
	}
	return "sparse vectors with numbered elements"
}

// Analysis is how an index's text became terms: by a caller's analyzer, or else by Settings.
type Analysis struct {
	Analyzer string        `json:"analyzer,omitempty"`
	Settings text.Settings `json:"settings"`
}

func (a *Analysis) String() string {
	if a.Analyzer != "" {
		return fmt.Sprintf("analyzer %q", a.Analyzer)
	}
	language, rest := cmp.Or(a.Settings.Language, "english"), a.Settings
	rest.Language = ""
	encoded, _ := json.Marshal(rest) // strings and booleans always encode
	return strings.TrimSuffix(language+" "+string(encoded), " {}")
}

// Schema is the fields and attributes that an index has seen. It only grows. Copies share their
// maps, which are never changed: a method that adds to one replaces it.
type Schema struct {
	Fields     map[string]Field `json:"fields"`
	Attributes filter.Schema    `json:"attributes"`
	// Lead is the first dense field, whose regions order the rows of every part.
	Lead string `json:"lead,omitempty"`
	// Analysis is set with the first text field.
	Analysis *Analysis `json:"analysis,omitempty"`
}

// FieldNames lists the fields, for a message.
func (s *Schema) FieldNames() string {
	if len(s.Fields) == 0 {
		return "the index has none"
	}
	return fmt.Sprintf("the index has %.400s", strings.Join(slices.Sorted(maps.Keys(s.Fields)), ", "))
}

// AdmitField checks that the named field can hold what f describes, and records it if it is new.
func (s *Schema) AdmitField(name string, f Field) error {
	held, known := s.Fields[name]
	switch {
	case known && (held == f || f.Open && held.Kind == Sparse):
		return nil
	case known && (!held.Open || f.Kind != Sparse):
		return fmt.Errorf("it holds %v, not %v", held, f)
	case name == "" || len(name) > maxNameBytes || !utf8.ValidString(name):
		return fmt.Errorf("a field's name is 1 to %d bytes of UTF-8", maxNameBytes)
	case !known && len(s.Fields) >= maxFields:
		return fmt.Errorf("an index has at most %d fields", maxFields)
	}
	s.Fields = grown(s.Fields)
	s.Fields[name] = f
	return nil
}

// AdmitAttribute checks that the named attribute can hold v, and records its type if it is new.
func (s *Schema) AdmitAttribute(name string, v filter.Value) error {
	t, err := s.Attributes.TypeWith(name, v)
	if held, known := s.Attributes[name]; err == nil && (!known || t != held) {
		s.Attributes = grown(s.Attributes)
		s.Attributes[name] = t
	}
	return err
}

// Unite adds what another schema has seen.
func (s *Schema) Unite(other Schema) error {
	for name, f := range other.Fields {
		if err := s.AdmitField(name, f); err != nil {
			return fmt.Errorf("field %q: %w", name, err)
		}
	}
	if !maps.Equal(s.Attributes, other.Attributes) {
		s.Attributes = grown(s.Attributes)
		if err := s.Attributes.Unite(other.Attributes); err != nil {
			return err
		}
	}
	s.Lead, s.Analysis = cmp.Or(s.Lead, other.Lead), cmp.Or(s.Analysis, other.Analysis)
	return nil
}

// grown returns a copy of m that can be added to.
func grown[M ~map[string]V, V any](m M) M {
	if m == nil {
		return M{}
	}
	return maps.Clone(m)
}
