// Package partfile is the container of every index file: named sections, a table of contents, and
// a checksum for each block of bytes. docs/index-format.md gives the layout.
package partfile

import (
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/winnow/winnow/internal/section"
)

// Version is the format that this package writes and reads. It covers the sections' contents too.
const Version = 1

const (
	magic = "WINNOW\r\n"
	// headerSize holds the magic and the version, and leaves the first section on a cache line.
	headerSize = 64
	// footerSize holds the body's length and the checksum of all that follows the body.
	footerSize = 12
	// blockSize is the span of one checksum. Larger blocks shrink the table that Open reads;
	// smaller ones check less to fetch one row, and look at a deadline sooner.
	blockSize = 256 << 10
)

// ErrVersion is wrapped by the error for a file in another version of the format.
var ErrVersion = errors.New("unknown format version")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Extent is where a section lies in its file.
type Extent struct {
	Name       string
	Start, End int64
}

func blocks(size int64) int64 { return (size + blockSize - 1) / blockSize }

func damaged(path, format string, args ...any) error {
	return fmt.Errorf("%s: %w", path, section.Damaged(format, args...))
}
