package ids

// pieceRows is how many ids share one heap string. A caller who keeps an id keeps its piece
// alive; smaller pieces hold less, but make a table that is less often in cache.
const pieceRows = 512

// Names is a list's text copied to the heap, so that a search can hand out ids as ordinary
// strings that need no allocation, never change, and outlive the part's mapping.
type Names struct {
	starts []uint32
	pieces []piece
}

type piece struct {
	text  string
	start uint32
}

// Names copies the list's text.
func (l *List) Names() *Names {
	names := &Names{starts: l.starts, pieces: make([]piece, 0, l.Len()/pieceRows+1)}
	for row := 0; row < l.Len(); row += pieceRows {
		start, end := l.starts[row], l.starts[min(row+pieceRows, l.Len())]
		names.pieces = append(names.pieces, piece{string(l.text[start:end]), start})
	}
	return names
}

// At returns a row's id. The call itself reads the part's mapping.
func (n *Names) At(row uint32) string {
	p := &n.pieces[row/pieceRows]
	return p.text[n.starts[row]-p.start : n.starts[row+1]-p.start]
}
