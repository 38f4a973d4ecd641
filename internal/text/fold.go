package text

import (
	"math"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/winnow/winnow/internal/view"
)

// maxFoldGrowth bounds how many bytes case folding makes of one: ΐ, of two bytes, becomes six.
const maxFoldGrowth = 3

// folder brings the spellings of a word to one form, in buffers that it reuses.
type folder struct {
	caser cases.Caser
	iter  norm.Iter

	cased, accented letterMap

	decomposed, mapped []byte
	folded, stripped   []byte
}

func newFolder() *folder { return &folder{caser: cases.Fold()} }

// foldCase returns word case-folded, in NFKC, without its invisible characters and with one
// kind of apostrophe. The result lasts until the next call.
func (f *folder) foldCase(word string) []byte {
	f.folded = f.cased.apply(f.folded[:0], word, f.appendFolded)
	return f.folded
}

// stripAccents returns a case-folded word without its accents. The result lasts until the next call.
func (f *folder) stripAccents(word []byte) []byte {
	f.stripped = f.accented.apply(f.stripped[:0], view.String(word), f.appendStripped)
	return f.stripped
}

// letterMap learns what a step of folding makes of each letter of the alphabets. A word of nothing
// but such letters has no marks to reorder or compose, so it can be folded a letter at a time.
type letterMap struct {
	to     [0x800]uint16 // by rune; 0 until it is learned
	letter [utf8.UTFMax]byte
}

// notOneLetter marks in a letterMap what is not a letter, or does not fold to one character.
const notOneLetter = math.MaxUint16

// apply appends word to the empty out, as step would.
func (m *letterMap) apply(out []byte, word string, step func(out []byte, word string) []byte) []byte {
	for _, r := range word {
		if int(r) < len(m.to) {
			if m.to[r] == 0 {
				out = m.learn(r, out, step)
			}
			r = rune(m.to[r])
		} else if !isCommonCJK(r) {
			r = notOneLetter
		}
		if r == notOneLetter {
			return step(out[:0], word)
		}
		out = utf8.AppendRune(out, r)
	}
	return out
}

// learn borrows the room after out, which it returns unchanged.
func (m *letterMap) learn(r rune, out []byte, step func(out []byte, word string) []byte) []byte {
	held := len(out)
	out = step(out, view.String(utf8.AppendRune(m.letter[:0], r)))
	m.to[r] = notOneLetter
	if to, size := utf8.DecodeRune(out[held:]); unicode.IsLetter(r) && size == len(out)-held && int(to) < len(m.to) && !unicode.IsMark(to) {
		m.to[r] = uint16(to)
	}
	return out[:held]
}

func (f *folder) appendFolded(out []byte, word string) []byte {
	f.iter.InitString(norm.NFKD, word)
	f.decomposed = f.drain(f.decomposed[:0])

	if need := maxFoldGrowth * len(f.decomposed); cap(f.mapped) < need {
		f.mapped = make([]byte, need)
	}
	f.mapped = f.mapped[:cap(f.mapped)]
	// With all of the input and room for its growth, folding has no way to fail.
	n, _, _ := f.caser.Transform(f.mapped, f.decomposed, true)

	visible := f.decomposed[:0]
	for _, r := range view.String(f.mapped[:n]) {
		switch {
		case r == '’' || r == '‘' || r == 'ʼ':
			visible = append(visible, '\'')
		case !isInvisible(r):
			visible = utf8.AppendRune(visible, r)
		}
	}
	f.decomposed = visible
	f.iter.Init(norm.NFC, visible)
	return f.drain(out)
}

func (f *folder) appendStripped(out []byte, word string) []byte {
	f.iter.InitString(norm.NFD, word)
	f.decomposed = f.drain(f.decomposed[:0])

	bare := f.mapped[:0]
	var base rune
	for _, r := range view.String(f.decomposed) {
		// The breve makes й a letter of its own, which no writer leaves off.
		if unicode.Is(accents, r) && (r != '\u0306' || base != 'и') {
			continue
		}
		base = r
		if plain := plainSpelling(r); plain != "" {
			bare = append(bare, plain...)
		} else {
			bare = utf8.AppendRune(bare, r)
		}
	}
	f.mapped = bare
	f.iter.Init(norm.NFC, bare)
	return f.drain(out)
}

// drain appends what is left in the iterator. Unlike norm.Form.Append, it does not allocate.
func (f *folder) drain(buffer []byte) []byte {
	for !f.iter.Done() {
		buffer = append(buffer, f.iter.Next()...)
	}
	return buffer
}

// isInvisible holds for soft hyphens, joiners, direction marks, variation selectors and bytes that are not UTF-8.
func isInvisible(r rune) bool {
	return r >= utf8.RuneSelf && (r == utf8.RuneError || unicode.In(r, unicode.Cf, unicode.Variation_Selector))
}

// accents are the marks that writers may leave off. Other marks, such as the vowel signs of
// Devanagari and the voicing marks of kana, are part of a word's spelling.
var accents = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x0300, Hi: 0x036f, Stride: 1}, // Latin, Greek and Cyrillic
	{Lo: 0x0591, Hi: 0x05bd, Stride: 1}, // Hebrew points and cantillation
	{Lo: 0x05bf, Hi: 0x05bf, Stride: 1},
	{Lo: 0x05c1, Hi: 0x05c2, Stride: 1},
	{Lo: 0x05c7, Hi: 0x05c7, Stride: 1},
	{Lo: 0x0640, Hi: 0x0640, Stride: 1}, // Arabic tatweel
	{Lo: 0x064b, Hi: 0x065f, Stride: 1}, // Arabic short vowels and hamza
	{Lo: 0x0670, Hi: 0x0670, Stride: 1},
	{Lo: 0x1ab0, Hi: 0x1aff, Stride: 1}, // the further blocks of combining diacritics
	{Lo: 0x1dc0, Hi: 0x1dff, Stride: 1},
	{Lo: 0xfe20, Hi: 0xfe2f, Stride: 1},
}}

// plainSpelling gives the ASCII for Latin letters that Unicode does not decompose, and "" for any other.
func plainSpelling(r rune) string {
	switch r {
	case 'æ':
		return "ae"
	case 'œ':
		return "oe"
	case 'þ':
		return "th"
	case 'ð', 'đ':
		return "d"
	case 'ħ':
		return "h"
	case 'ı':
		return "i"
	case 'ł':
		return "l"
	case 'ø':
		return "o"
	}
	return ""
}
