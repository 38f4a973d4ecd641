// Package formats reads documents, vectors, queries, answers and relevance judgements from the
// files that data pipelines write: JSON Lines, JSON arrays, CSV, TSV, Parquet, NumPy's .npy,
// .fvecs and its kin, and the files of big-ann-benchmarks. Any of them may be compressed with
// gzip or zstd.
//
// [Open] lines up the rows of several files and streams them as documents. [ReadQueries] does
// the same for queries.
package formats

import (
	"fmt"
	"math"
)

// Limits on what is read. Each is checked before memory is allocated for it.
const (
	// MaxRows is the most rows in a file.
	MaxRows = math.MaxInt32
	// MaxRecordBytes is the longest line, JSON object or table row.
	MaxRecordBytes = 64 << 20
	// MaxRowValues is the most values in one row: a vector's dimension, a sparse vector's
	// elements, or the members of a JSON object at all depths.
	MaxRowValues = 1 << 20
	// MaxColumns is the most distinct column names in a file.
	MaxColumns = 1 << 14
)

// Error is a fault in a file.
type Error struct {
	Path string
	// Line counts from 1. It is 0 in a binary file, and when the fault is not on one line.
	Line int
	Err  error
}

func (e *Error) Error() string { return place(e.Path, e.Line) + ": " + e.Err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

func place(path string, line int) string {
	if line == 0 {
		return path
	}
	return fmt.Sprintf("%s:%d", path, line)
}
