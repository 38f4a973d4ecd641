package winnow

import (
	"encoding/base64"
	"encoding/binary"
	"math"

	"github.com/winnow/winnow/internal/table"
)

// Cursor is a place in a query's hits: after one score and id. The zero Cursor is the start.
// Its text form is safe in a URL, and is not secret.
//
// Pages of one [Snapshot] under an exact query have no repeat and no gap. A page costs as much as
// one search for all the hits up to its end.
type Cursor struct {
	score float64
	id    string
	// rank is how many hits came before, which tells the next page how deep to look.
	rank uint32
}

// cursorHeader is the encoded size of a cursor's score and rank.
const cursorHeader = 8 + 4

// IsZero reports whether c is the start, or as [Result.Next], the end.
func (c Cursor) IsZero() bool { return c.rank == 0 }

// passed reports whether a hit lies at or before the cursor.
func (c Cursor) passed(score float64, id string) bool {
	return score > c.score || score == c.score && id <= c.id
}

// String returns the cursor's text form, which is empty for the zero Cursor.
func (c Cursor) String() string {
	if c.IsZero() {
		return ""
	}
	b := binary.LittleEndian.AppendUint64(nil, math.Float64bits(c.score))
	b = binary.LittleEndian.AppendUint32(b, c.rank)
	return base64.RawURLEncoding.EncodeToString(append(b, c.id...))
}

// MarshalText implements [encoding.TextMarshaler].
func (c Cursor) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Cursor) UnmarshalText(text []byte) error {
	*c = Cursor{}
	if len(text) == 0 {
		return nil
	}
	b, err := base64.RawURLEncoding.AppendDecode(nil, text)
	if err == nil && len(b) > cursorHeader {
		score, rank := math.Float64frombits(binary.LittleEndian.Uint64(b)), binary.LittleEndian.Uint32(b[8:])
		if rank > 0 && !math.IsNaN(score) {
			*c = Cursor{score, string(b[cursorHeader:]), rank}
			return nil
		}
	}
	return table.Invalid("cursor", "%.40q came from no search", text)
}
