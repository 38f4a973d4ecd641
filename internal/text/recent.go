package text

import (
	"encoding/binary"

	"github.com/winnow/winnow/internal/view"
)

const (
	// recentBits trades room in the second-level cache, at 32 bytes a word, for words stemmed again.
	recentBits = 14
	// wordsBeforeRecent is how many words a tokenizer sees in documents before the table is worth its memory.
	wordsBeforeRecent = 1 << recentBits
)

// recentWords holds the terms of the short ASCII words that documents had last. A few thousand
// words make up most of any text, so most skip the stop words and the stemmer.
type recentWords [1 << recentBits]recentWord

type recentWord struct {
	spelling [2]uint64 // as written, padded with zeros
	term     [15]byte
	length   uint8 // 0 for a stop word
}

// slot returns the entry for the word of n bytes that starts text, and whether it holds that word.
// If not, it takes the word's spelling, and awaits its term. Text must have a spelling's worth of bytes.
func (r *recentWords) slot(text string, n int) (entry *recentWord, found bool) {
	const mixLow, mixHigh = 0x9e3779b97f4a7c15, 0xc2b2ae3d27d4eb4f // odd, with bits that look random
	b, bits := view.StringBytes(text), uint(8*n)
	low := binary.LittleEndian.Uint64(b) & (1<<bits - 1)
	high := binary.LittleEndian.Uint64(b[8:]) & (1<<(max(bits, 64)-64) - 1)
	entry = &r[(low*mixLow+high*mixHigh)>>(64-recentBits)]
	found = entry.spelling[0] == low && entry.spelling[1] == high
	entry.spelling = [2]uint64{low, high}
	return entry, found
}

// emitASCII emits the term of the word of n ASCII letters and digits that starts text.
func (t *Tokenizer) emitASCII(text string, n int, query bool, emit func([]byte)) {
	const spellingBytes = 16
	// No stem of an ASCII word outgrows it by more than the letter that Turkish adds, of two bytes.
	if query || t.recent == nil || n+2 > len(recentWord{}.term) || len(text) < spellingBytes {
		if !query && t.recent == nil {
			if t.wordsSeen++; t.wordsSeen == wordsBeforeRecent {
				t.recent = new(recentWords)
			}
		}
		t.emitWord(t.lowerASCII(text[:n]), false, emit)
		return
	}
	entry, found := t.recent.slot(text, n)
	if !found {
		entry.length = 0
		t.emitWord(t.lowerASCII(text[:n]), false, func(term []byte) { entry.length = uint8(copy(entry.term[:], term)) })
	}
	if entry.length > 0 {
		emit(entry.term[:entry.length])
	}
}
