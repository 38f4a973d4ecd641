package winnow

import (
	"errors"
	"fmt"

	"github.com/winnow/winnow/internal/section"
)

// Errors to test for with [errors.Is].
var (
	// ErrClosed reports a call on an index, snapshot or batch that has ended.
	ErrClosed = errors.New("closed")
	// ErrNoIndex reports a directory that holds no index, when the options forbid creating one.
	ErrNoIndex = errors.New("no index")
	// ErrLocked reports that the index is already open for writing.
	ErrLocked = errors.New("the index is locked by another writer")
	// ErrReadOnly reports a write to an index opened with [Options.ReadOnly].
	ErrReadOnly = errors.New("the index is read-only")
	// ErrNotFound reports an id that no document has.
	ErrNotFound = errors.New("no such document")
	// ErrInvalid reports a document, query or option that cannot be used. Nothing was changed.
	ErrInvalid = errors.New("invalid")
	// ErrDamaged reports a file whose bytes are not those that were written. The message names it.
	ErrDamaged = section.ErrDamaged
	// ErrFormat reports a file written in a format that this version does not read.
	ErrFormat = errors.New("unknown format version")
)

// DocumentError says which document was refused, and why. It matches [ErrInvalid].
type DocumentError struct {
	// Row is the document's place among those put in its batch, from 0.
	Row int
	// ID is the document's id, if it came with one.
	ID string
	// Field is the field or attribute at fault, if there is one.
	Field string
	Err   error
}

func (e *DocumentError) Error() string {
	where := fmt.Sprintf("row %d", e.Row)
	if e.ID != "" {
		where += fmt.Sprintf(" (id %.80q)", e.ID)
	}
	if e.Field != "" {
		where += fmt.Sprintf(", field %.80q", e.Field)
	}
	return where + ": " + e.Err.Error()
}

// Unwrap returns the cause and [ErrInvalid].
func (e *DocumentError) Unwrap() []error { return []error{e.Err, ErrInvalid} }
