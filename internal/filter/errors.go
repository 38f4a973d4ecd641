package filter

import (
	"errors"
	"fmt"
)

// The causes that an error of this package wraps.
var (
	ErrSyntax  = errors.New("syntax error")
	ErrUnknown = errors.New("unknown attribute")
	ErrType    = errors.New("wrong type")
	ErrValue   = errors.New("invalid value")
)

// Error is a fault in a filter.
type Error struct {
	// Column is where in the filter's text the fault lies, in characters from 1.
	// It is zero for a filter that was built in Go.
	Column int
	// Err says what is wrong.
	Err error
}

func (e *Error) Error() string {
	if e.Column == 0 {
		return e.Err.Error()
	}
	return fmt.Sprintf("column %d: %v", e.Column, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }
