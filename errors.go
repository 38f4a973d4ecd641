package winnow

import (
	"errors"
	"fmt"

	"github.com/winnow/winnow/internal/partfile"
	"github.com/winnow/winnow/internal/section"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/internal/vfs"
)

// Errors to test for with [errors.Is].
var (
	// ErrClosed reports a call on an index, snapshot or batch that has ended.
	ErrClosed = table.ErrClosed
	// ErrNoIndex reports a directory that holds no index, when the options forbid creating one.
	ErrNoIndex = table.ErrNoIndex
	// ErrLocked reports that the index is already open for writing.
	ErrLocked = vfs.ErrLocked
	// ErrReadOnly reports a write to an index opened with [Options.ReadOnly].
	ErrReadOnly = table.ErrReadOnly
	// ErrNotFound reports an id that no document has.
	ErrNotFound = errors.New("no such document")
	// ErrInvalid reports a document, query or option that cannot be used. Nothing was changed.
	ErrInvalid = table.ErrInvalid
	// ErrConflict reports a put that would have replaced another tenant's document, or one whose
	// id was generated at the same time. Nothing was changed.
	ErrConflict = table.ErrConflict
	// ErrDamaged reports a file whose bytes are not those that were written. The message names it.
	ErrDamaged = section.ErrDamaged
	// ErrFormat reports a file written in a format that this version does not read.
	ErrFormat = partfile.ErrVersion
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
