package text

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/clipperhouse/uax29/v2/words"

	"github.com/winnow/winnow/internal/view"
)

const (
	// maxStemmedBytes is past any real word. The Snowball port takes quadratic time on longer ones.
	maxStemmedBytes = 96
	// maxRememberedStems trades a tokenizer's memory, about 100 bytes a word, for calls of the Snowball port.
	maxRememberedStems = 1 << 16
)

// Tokenizer analyses one text at a time, in buffers that it reuses. Give each goroutine its own.
type Tokenizer struct {
	analyzer *Analyzer
	folder   *folder
	segments *words.Iterator[string]
	word     []byte

	recent    *recentWords
	wordsSeen int

	env   snowballstem.Env
	stems map[string][]byte
}

// NewTokenizer returns a tokenizer with empty buffers.
func (a *Analyzer) NewTokenizer() *Tokenizer {
	return &Tokenizer{analyzer: a, folder: newFolder(), segments: words.FromString("")}
}

// Document calls emit with each term of a document's text, in order, repeats included.
// A term has 1 to MaxTermBytes bytes of UTF-8, lasts only for the call, and must not be changed.
func (t *Tokenizer) Document(text string, emit func(term []byte)) { t.analyze(text, false, emit) }

// Query is Document for the text of a query. Of unspaced scripts it yields fewer single characters.
func (t *Tokenizer) Query(text string, emit func(term []byte)) { t.analyze(text, true, emit) }

func (t *Tokenizer) analyze(text string, query bool, emit func([]byte)) {
	for text != "" {
		start, end := findUnspaced(text)
		t.spaced(text[:start], query, emit)
		if start < end {
			emitGrams(t.folder.foldCase(text[start:end]), query, emit)
		}
		text = text[end:]
	}
}

// spaced emits the terms of text in scripts that mark where words end. A run of ASCII letters and
// digits that nothing could extend is a word under UAX #29, so only the rest goes to the segmenter.
func (t *Tokenizer) spaced(text string, query bool, emit func([]byte)) {
	for start := 0; start < len(text); {
		if separates(text[start]) {
			start++
			continue
		}
		end := start
		for end < len(text) && isAlnum[text[end]] {
			end++
		}
		if endsWord(text[end:]) {
			t.emitASCII(text[start:], end-start, query, emit)
			start = end
			continue
		}
		t.segments.SetText(text[start:])
		t.segments.Next()
		t.emitSegment(t.segments.Value(), emit)
		start += t.segments.End()
	}
}

// isAlnum holds for ASCII letters and digits.
var isAlnum = func() (table [256]bool) {
	for c := range rune(utf8.RuneSelf) {
		table[c] = unicode.IsLetter(c) || unicode.IsDigit(c)
	}
	return table
}()

// separates holds for the ASCII characters that cannot start a word.
func separates(c byte) bool { return c < utf8.RuneSelf && !isAlnum[c] && c != '_' }

// endsWord reports whether rest surely cannot extend the ASCII letter or digit before it.
func endsWord(rest string) bool {
	if rest == "" {
		return true
	}
	switch rest[0] {
	case '.', ',', ':', ';', '\'': // these join when a letter or digit follows
		return len(rest) == 1 || separates(rest[1])
	}
	return separates(rest[0])
}

func (t *Tokenizer) emitSegment(segment string, emit func([]byte)) {
	if !strings.ContainsFunc(segment, isSearchable) {
		return
	}
	word := t.foldSegment(segment)
	for t.analyzer.splitsAtApostrophe {
		before, after, found := bytes.Cut(word, []byte{'\''})
		if !found {
			break
		}
		t.emitWord(before, !isASCII(before), emit)
		word = after
	}
	t.emitWord(word, !isASCII(word), emit)
}

func (t *Tokenizer) foldSegment(segment string) []byte {
	if isASCII(view.StringBytes(segment)) {
		return t.lowerASCII(segment)
	}
	return t.folder.foldCase(segment)
}

func (t *Tokenizer) lowerASCII(word string) []byte {
	t.word = append(t.word[:0], word...)
	for i, c := range t.word {
		if 'A' <= c && c <= 'Z' {
			t.word[i] = c + ('a' - 'A')
		}
	}
	return t.word
}

// isSearchable holds for letters, numbers and pictographs.
func isSearchable(r rune) bool {
	const firstPictograph = '☀' // the symbols below it are mostly punctuation in use: ©, °, ™, box drawing
	return unicode.IsLetter(r) || unicode.IsNumber(r) ||
		r >= firstPictograph && r != utf8.RuneError && unicode.Is(unicode.So, r)
}

func isASCII(word []byte) bool {
	for _, c := range word {
		if c >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// emitWord emits the term of a case-folded word, which it may overwrite.
func (t *Tokenizer) emitWord(word []byte, mayHaveAccents bool, emit func([]byte)) {
	a := t.analyzer
	if a.isStopWord(word) {
		return
	}
	bare := word
	if mayHaveAccents && !a.keepAccents {
		bare = t.folder.stripAccents(word)
	}
	switch {
	case len(bare) > maxStemmedBytes:
		emitTerm(bare, emit)
	case a.english:
		emitTerm(stemEnglish(bare), emit)
	case a.snowball != nil:
		t.emitSnowballStems(word, bare, emit)
	default:
		emitTerm(bare, emit)
	}
}

// emitSnowballStems emits the stem of the word without accents, which a query typed without them
// will have too. These stemmers know their suffixes by accent ("-ación"), so where the word as
// written has another stem, that one follows: it is the one that the word's other forms share.
func (t *Tokenizer) emitSnowballStems(word, bare []byte, emit func([]byte)) {
	accented := !bytes.Equal(word, bare)
	stem := t.snowballStem(bare)
	emitTerm(stem, emit)
	if accented && len(word) <= maxStemmedBytes {
		if other := t.snowballStem(word); !bytes.Equal(other, stem) {
			emitTerm(other, emit)
		}
	}
}

// snowballStem remembers stems because the port takes about a microsecond, and allocates, for each.
func (t *Tokenizer) snowballStem(word []byte) []byte {
	if stem, found := t.stems[string(word)]; found {
		return stem
	}
	if t.stems == nil || len(t.stems) == maxRememberedStems {
		t.stems = map[string][]byte{}
	}
	key := string(word)
	t.env.SetCurrent(key)
	t.analyzer.snowball(&t.env)
	stem := []byte(t.env.Current())
	if !t.analyzer.keepAccents && !isASCII(stem) {
		stem = bytes.Clone(t.folder.stripAccents(stem))
	}
	t.stems[key] = stem
	return stem
}

func emitTerm(term []byte, emit func([]byte)) {
	if len(term) > MaxTermBytes {
		end := MaxTermBytes
		for !utf8.RuneStart(term[end]) {
			end--
		}
		term = term[:end]
	}
	if len(term) > 0 {
		emit(term)
	}
}
