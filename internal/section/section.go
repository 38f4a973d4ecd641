// Package section is how index packages write and read named byte ranges without knowing about files.
package section

import (
	"errors"
	"fmt"

	"github.com/winnow/winnow/internal/view"
)

// Padding is how many readable bytes follow every section, so that a kernel may load a whole
// vector at its last byte. They lie within the section's capacity, past its length.
const Padding = 64

// ErrDamaged is wrapped by every error about sections that contradict each other.
var ErrDamaged = errors.New("damaged")

// Damaged returns an error that wraps ErrDamaged.
func Damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// Writer takes one structure's sections, one after another. The first failure is kept, later
// calls do nothing, and whoever made the Writer reports it.
type Writer interface {
	// Begin ends the open section and starts the named one on a cache line.
	Begin(name string)
	// Append adds b to the open section.
	Append(b []byte)
}

// Reader returns one structure's sections.
type Reader interface {
	// Section returns the named section, aligned to a cache line, or nil if there is none.
	Section(name string) []byte
}

// Put writes values as a whole section.
func Put[T any](w Writer, name string, values []T) {
	w.Begin(name)
	w.Append(view.Bytes(values))
}

// Get views a section as values.
func Get[T any](r Reader, name string) []T { return view.As[T](r.Section(name)) }

// Memory is a Writer and a Reader on the heap. The zero value is empty.
type Memory struct {
	sections map[string][]byte
	open     string
}

// Begin implements Writer.
func (m *Memory) Begin(name string) {
	if m.sections == nil {
		m.sections = map[string][]byte{}
	}
	m.open = name
	m.sections[name] = view.Aligned(Padding)[:0]
}

// Append implements Writer.
func (m *Memory) Append(b []byte) {
	s := m.sections[m.open]
	if need := len(s) + len(b) + Padding; need > cap(s) {
		s = append(view.Aligned(max(need, 2*cap(s)))[:0], s...)
	}
	m.sections[m.open] = append(s, b...)
}

// Section implements Reader.
func (m *Memory) Section(name string) []byte { return m.sections[name] }
